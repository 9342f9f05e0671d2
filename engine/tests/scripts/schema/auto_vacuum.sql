PRAGMA page_size = 512;
PRAGMA auto_vacuum;
PRAGMA auto_vacuum = full;
PRAGMA auto_vacuum;
PRAGMA page_count;

-- A new root displaces whatever lies after the last.
CREATE TABLE a(x UNIQUE, y);
WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200)
INSERT INTO a SELECT printf('%d%.*c', i, i * 13 % 400, 'x'), zeroblob(i * 31 % 2000) FROM n;
CREATE TABLE b(x PRIMARY KEY, y) WITHOUT ROWID;
INSERT INTO b SELECT * FROM a;
CREATE INDEX a_y ON a(length(y));
CREATE TABLE c(id INTEGER PRIMARY KEY AUTOINCREMENT, x UNIQUE);
CREATE INDEX b_y ON b(y);
INSERT INTO c(x) SELECT x FROM a;
SELECT name, rootpage FROM sqlite_schema ORDER BY name;
PRAGMA integrity_check;

-- The last root takes the place of a dropped one, and goes back with a rollback.
BEGIN;
DROP TABLE a;
SELECT name, rootpage FROM sqlite_schema ORDER BY name;
SAVEPOINT s;
DROP TABLE b;
SELECT name, rootpage FROM sqlite_schema ORDER BY name;
INSERT INTO c(x) VALUES ('moved') RETURNING id;
ROLLBACK TO s;
SELECT count(*) FROM b INDEXED BY b_y WHERE y > x'';
PRAGMA integrity_check;
ROLLBACK;
SELECT count(*) FROM a JOIN b USING (x);
.connection 1
BEGIN;
SELECT count(*) FROM c;
.connection 0
DROP TABLE a;
DELETE FROM b WHERE length(x) > 100;
PRAGMA freelist_count;
.connection 1
SELECT count(*), sum(length(y)) FROM a;
COMMIT;
SELECT count(*), sum(length(y)) FROM b;
.connection 0

-- The two kinds change into each other at once, and to or from none by VACUUM.
PRAGMA auto_vacuum = 2;
PRAGMA auto_vacuum;
DELETE FROM b;
SELECT freelist_count > 100 FROM pragma_freelist_count;
PRAGMA incremental_vacuum(3);
BEGIN;
PRAGMA incremental_vacuum(50);
INSERT INTO b SELECT x, zeroblob(600) FROM c LIMIT 10;
PRAGMA integrity_check;
ROLLBACK;
PRAGMA auto_vacuum = FULL;
PRAGMA freelist_count;
PRAGMA incremental_vacuum;
PRAGMA auto_vacuum = none;
PRAGMA auto_vacuum;
VACUUM;
PRAGMA auto_vacuum;
PRAGMA incremental_vacuum;
PRAGMA auto_vacuum = incremental;
PRAGMA auto_vacuum;
VACUUM;
PRAGMA auto_vacuum;
SELECT name, rootpage FROM sqlite_schema ORDER BY name;
.reopen
VACUUM;
PRAGMA auto_vacuum;
PRAGMA auto_vacuum = 7;
PRAGMA auto_vacuum;
PRAGMA auto_vacuum = 1;
DROP TABLE b;
DROP TABLE c;
PRAGMA page_count;
