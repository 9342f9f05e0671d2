-- Rowids change only in a table that has neither an INTEGER PRIMARY KEY nor an index.
PRAGMA user_version = 7;
PRAGMA application_id = 99;
CREATE VIEW early AS SELECT * FROM plain;
CREATE TABLE plain(a, b);
CREATE TABLE keyed(id INTEGER PRIMARY KEY, a);
CREATE INDEX keyed_a ON keyed(a DESC) WHERE id > 3;
CREATE TRIGGER copy AFTER INSERT ON plain BEGIN INSERT INTO keyed(a) VALUES (new.a); END;
CREATE TABLE indexed(a UNIQUE, b AS (a + 1), c AS (a + 2) STORED);
CREATE TABLE counted(id INTEGER PRIMARY KEY AUTOINCREMENT, a UNIQUE);
CREATE TABLE gone(id INTEGER PRIMARY KEY AUTOINCREMENT);
CREATE TABLE later(id INTEGER PRIMARY KEY AUTOINCREMENT);
CREATE TABLE bare(a COLLATE nocase, b, PRIMARY KEY (a DESC)) WITHOUT ROWID;
CREATE INDEX bare_b ON bare(length(b));
WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300)
INSERT INTO plain SELECT i, printf('%.*c', i * 37 % 9000, 'x') FROM n;
INSERT INTO indexed SELECT a FROM plain;
INSERT INTO gone VALUES (5);
INSERT INTO later VALUES (6);
INSERT INTO counted(a) SELECT a FROM plain;
INSERT INTO bare SELECT a || b, b FROM plain;
ALTER TABLE plain ADD COLUMN c DEFAULT 'added';
DELETE FROM plain WHERE a % 3;
DELETE FROM keyed WHERE a % 3;
DELETE FROM indexed WHERE a % 3;
DELETE FROM counted WHERE a > 10;
DELETE FROM bare WHERE length(b) % 2;
DROP TABLE gone;
VACUUM;
SELECT changes(), total_changes(), last_insert_rowid();
SELECT rowid, a, length(b), c FROM plain ORDER BY a;
SELECT rowid, * FROM keyed ORDER BY a;
SELECT rowid, * FROM indexed ORDER BY a;
SELECT count(*), sum(length(a)) FROM bare;
SELECT rowid, * FROM sqlite_sequence ORDER BY name;
SELECT rowid, * FROM sqlite_schema ORDER BY rowid;
PRAGMA freelist_count;
PRAGMA user_version;
PRAGMA application_id;
PRAGMA schema_version;
PRAGMA integrity_check;
INSERT INTO plain(a) VALUES (1000) RETURNING rowid;
INSERT INTO counted(a) VALUES (1000) RETURNING id;

-- The counters' table goes with the last table that needs it.
DROP TABLE counted;
DROP TABLE later;
VACUUM main;
SELECT rowid, * FROM sqlite_schema ORDER BY rowid;

-- Another connection's snapshot outlasts it, and its next statement sees the new pages.
DELETE FROM plain WHERE a < 150;
.connection 1
BEGIN;
SELECT min(rowid), count(*) FROM plain;
.connection 0
VACUUM;
.connection 1
SELECT min(rowid), sum(length(b)) FROM plain;
DELETE FROM plain;
COMMIT;
SELECT min(rowid), sum(length(b)) FROM plain;
BEGIN IMMEDIATE;
.connection 0
VACUUM;
.connection 1
VACUUM;
COMMIT;

SAVEPOINT s;
VACUUM;
RELEASE s;
VACUUM nowhere;
VACUUM temp;
VACUUM INTO 5;
VACUUM INTO NULL;
VACUUM INTO nowhere;
VACUUM INTO (SELECT a FROM nowhere);
VACUUM INTO ':mem' || 'ory:';
VACUUM INTO (SELECT '' FROM plain);
PRAGMA query_only = 1;
VACUUM;
VACUUM INTO ':memory:';
PRAGMA query_only = 0;

-- A page size waits for a VACUUM outside WAL mode.
.reopen
SELECT count(*) FROM plain;
PRAGMA page_size = 1024;
VACUUM;
PRAGMA page_size;
PRAGMA journal_mode = truncate;
VACUUM;
PRAGMA page_size;
PRAGMA page_size = 512;
PRAGMA page_size;
VACUUM;
PRAGMA page_size;
PRAGMA integrity_check;
PRAGMA page_size = 1000;
VACUUM;
PRAGMA page_size;
PRAGMA page_size = 65536;
VACUUM;
PRAGMA page_size;
UPDATE plain SET b = b || b;
SELECT sum(length(b)) FROM plain;
