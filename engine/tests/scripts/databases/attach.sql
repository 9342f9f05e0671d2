-- Attaching, naming and detaching.
CREATE TABLE t(a);
DETACH main;
DETACH temp;
DETACH missing;
ATTACH '$FILE.a' AS a;
ATTACH DATABASE ':memory:' AS 'b' || '';
ATTACH '' AS "c d";
ATTACH ':memory:' AS A;
ATTACH ':memory:' AS main;
ATTACH ':memory:' AS temp;
ATTACH missing.x AS e;
SELECT seq, name FROM pragma_database_list;
CREATE TABLE a.t(a UNIQUE);
CREATE TABLE a.u(x INTEGER PRIMARY KEY AUTOINCREMENT, y);
CREATE TABLE b.u(z);
CREATE TABLE "c d".w(k PRIMARY KEY, v) WITHOUT ROWID;
INSERT INTO t VALUES ('main');
INSERT INTO a.t VALUES ('a');
INSERT INTO u(y) VALUES (1), (2);
INSERT INTO w SELECT x, y FROM u;
SELECT * FROM t, a.t, u JOIN w ON k = x;
SELECT a.t.a, main.t.a FROM t, a.t;
SELECT * FROM b.t;
SELECT * FROM e.t;
SELECT * FROM u WHERE y IN a.t OR y IN (SELECT v FROM w);
SELECT * FROM sqlite_sequence;
CREATE INDEX by_y ON u(y);
CREATE INDEX a.by_y ON u(y);
CREATE VIEW a.v AS SELECT * FROM t;
CREATE VIEW a.bad AS SELECT * FROM main.t;
CREATE VIEW a.own AS SELECT * FROM a.t;
CREATE VIEW a.lost AS SELECT * FROM w;
SELECT * FROM v UNION ALL SELECT * FROM own;
SELECT * FROM lost;
DROP VIEW lost;
DROP VIEW own;
CREATE TRIGGER copy AFTER INSERT ON u BEGIN INSERT INTO t VALUES (new.y); END;
CREATE TRIGGER a.copy AFTER INSERT ON u BEGIN INSERT INTO t VALUES (new.y); END;
CREATE TRIGGER a.bad AFTER INSERT ON u BEGIN SELECT * FROM b.u; END;
INSERT INTO u(y) VALUES (3);
SELECT * FROM a.t;
ALTER TABLE a.t RENAME TO renamed;
ALTER TABLE u ADD COLUMN more;
ALTER TABLE w RENAME v TO value;
SELECT type, name, tbl_name, sql FROM a.sqlite_schema ORDER BY rowid;
ANALYZE;
SELECT * FROM a.sqlite_stat1;
ANALYZE b;
ANALYZE a.by_y;
ANALYZE e.u;
REINDEX a.u;
REINDEX b.by_y;
PRAGMA a.user_version = 3;
PRAGMA a.journal_mode;
PRAGMA b.journal_mode;
PRAGMA e.user_version;
PRAGMA a.cache_size = 10;
PRAGMA cache_size;
PRAGMA table_info(u);
PRAGMA b.table_info(u);
PRAGMA integrity_check;
SELECT * FROM pragma_table_list('u') ORDER BY 1;

-- Transactions.
BEGIN;
INSERT INTO u(y) VALUES (4);
DETACH a;
DETACH b;
ATTACH ':memory:' AS late;
SAVEPOINT s;
CREATE TABLE late.l(a);
DELETE FROM w;
ROLLBACK TO s;
SELECT * FROM l;
INSERT INTO t VALUES (2);
COMMIT;
SELECT count(*) FROM w;

-- Another connection's locks and changes of schema.
.connection 1
ATTACH '$FILE.a' AS other;
PRAGMA other.user_version;
BEGIN;
SELECT count(*) FROM u;
.connection 0
BEGIN;
INSERT INTO t VALUES (3);
INSERT INTO u(y) VALUES (5);
COMMIT;
.connection 1
COMMIT;
.connection 0
COMMIT;
BEGIN IMMEDIATE;
.connection 1
DELETE FROM u;
.connection 0
ROLLBACK;
.connection 1
ALTER TABLE u DROP COLUMN more;
.connection 0
SELECT * FROM u;
BEGIN EXCLUSIVE;
.connection 1
SELECT * FROM t;
SELECT * FROM u;
.connection 0
COMMIT;
PRAGMA journal_mode = WAL;
PRAGMA a.journal_mode;
INSERT INTO u(y) VALUES (6);
DETACH a;
SELECT * FROM u;
.reopen
ATTACH 'file:$FILE.a?mode=ro' AS a;
SELECT * FROM u;
DELETE FROM u;
ATTACH '$FILE' AS again;
INSERT INTO again.t VALUES (4);
SELECT * FROM t;
ATTACH '' AS a3; ATTACH '' AS a4; ATTACH '' AS a5; ATTACH '' AS a6;
ATTACH '' AS a7; ATTACH '' AS a8; ATTACH '' AS a9; ATTACH '' AS a10;
ATTACH '' AS a11;
CREATE TABLE a10.last(a);
INSERT INTO last VALUES (1) RETURNING a;
