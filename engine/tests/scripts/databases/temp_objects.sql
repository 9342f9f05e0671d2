-- TEMP objects hide those of main, belong to one connection, and go when it does.
SELECT * FROM sqlite_temp_master;
SELECT * FROM pragma_table_info('sqlite_master', 'temp');
CREATE TABLE t(a, b);
INSERT INTO t VALUES ('main', 1);
CREATE VIEW in_main AS SELECT a FROM t;
CREATE TEMP TABLE t(a UNIQUE, b, c DEFAULT 3);
INSERT INTO t(a, b) VALUES ('temp', 2);
CREATE TEMPORARY VIEW in_temp AS SELECT t.a, m.a AS m FROM t, main.t AS m;
SELECT * FROM t;
SELECT * FROM main.t;
SELECT * FROM temp.t;
SELECT * FROM in_main;
SELECT * FROM in_temp;
SELECT * FROM main.in_temp;
SELECT main.t.a, temp.t.a FROM main.t, temp.t;
SELECT * FROM main.t, temp.t;
SELECT t.a FROM main.t, temp.t;
SELECT main.t.a FROM t;
SELECT * FROM t, t;
SELECT temp.in_temp.a FROM in_temp;
UPDATE t SET b = main.t.b + 10 FROM main.t;
UPDATE temp.t SET b = temp.t.b + 1 RETURNING b;
CREATE INDEX by_b ON t(b);
CREATE INDEX main.by_b ON t(b);
CREATE TABLE lone(x);
CREATE INDEX temp.by_x ON lone(x);
CREATE TEMP TABLE main.u(a);
CREATE TEMP TABLE temp.u(a);
CREATE TABLE temp.w AS SELECT * FROM main.t;
CREATE TABLE nowhere.w(a);
CREATE TEMP TABLE w(a);
CREATE TEMP TABLE IF NOT EXISTS w(a);
CREATE TEMP TABLE sqlite_x(a);
CREATE VIEW v AS SELECT * FROM temp.t;
CREATE VIEW v AS SELECT * FROM w;
SELECT * FROM v;
DROP VIEW v;
SELECT type, name, tbl_name, sql FROM sqlite_temp_schema ORDER BY rowid;
SELECT sqlite_temp_master.name, sqlite_temp_schema.type FROM temp.sqlite_schema;
SELECT name FROM sqlite_master;
SELECT * FROM main.sqlite_temp_master;
DELETE FROM sqlite_temp_master;
DROP TABLE sqlite_temp_master;
PRAGMA table_info(t);
PRAGMA main.table_info(t);
PRAGMA temp.table_info(in_temp);
PRAGMA index_list(t);
PRAGMA index_info(by_b);
SELECT * FROM pragma_table_info('t', 'main');
SELECT * FROM pragma_table_list ORDER BY schema, name;
SELECT seq, name FROM pragma_database_list;
PRAGMA temp.user_version = 5;
PRAGMA temp.user_version;
PRAGMA user_version;
PRAGMA temp.schema_version;
PRAGMA temp.synchronous;
PRAGMA integrity_check;
PRAGMA temp.quick_check;
PRAGMA integrity_check(w);
REINDEX;
REINDEX temp.t;
REINDEX by_b;
ANALYZE;
SELECT name FROM sqlite_temp_master WHERE name = 'sqlite_stat1';
ANALYZE temp;
SELECT * FROM temp.sqlite_stat1;
SELECT * FROM main.sqlite_stat1;
.connection 1
SELECT * FROM t;
SELECT * FROM w;
.connection 0
DROP INDEX by_b;
DROP TABLE t;
SELECT * FROM t;
SELECT * FROM in_temp;
DROP TABLE temp.t;
DROP TABLE IF EXISTS temp.t;

-- Counters and foreign keys stay within their database.
PRAGMA foreign_keys = ON;
CREATE TABLE parent(id INTEGER PRIMARY KEY AUTOINCREMENT);
CREATE TEMP TABLE child(id INTEGER PRIMARY KEY AUTOINCREMENT, p REFERENCES parent ON DELETE CASCADE);
INSERT INTO parent VALUES (7);
INSERT INTO child(p) VALUES (7);
CREATE TEMP TABLE parent(id INTEGER PRIMARY KEY AUTOINCREMENT);
INSERT INTO child(p) VALUES (7);
INSERT INTO parent VALUES (7), (8);
INSERT INTO child(p) VALUES (7), (8);
DELETE FROM main.parent;
DELETE FROM parent WHERE id = 8;
SELECT * FROM child;
SELECT * FROM sqlite_sequence;
SELECT * FROM main.sqlite_sequence;
PRAGMA foreign_key_check(child);

-- One transaction spans both.
BEGIN;
INSERT INTO lone VALUES (1);
SAVEPOINT s;
INSERT INTO u VALUES (1);
CREATE TEMP TABLE later(a);
INSERT INTO lone VALUES (2);
ROLLBACK TO s;
SELECT * FROM later;
INSERT INTO u VALUES (3);
INSERT INTO parent VALUES (20), (7);
COMMIT;
SELECT * FROM lone, u, parent;
BEGIN;
DROP TABLE u;
DELETE FROM lone;
ROLLBACK;
SELECT * FROM lone, u;

-- Writing a TEMP table takes no lock on main, and no snapshot of it.
BEGIN;
INSERT INTO u VALUES (4);
.connection 1
INSERT INTO lone VALUES (5);
.connection 0
SELECT * FROM lone;
COMMIT;
SELECT * FROM u;
.reopen
SELECT * FROM u;
