-- A TEMP trigger may be on a table of any database, and may name any.
ATTACH ':memory:' AS aux;
CREATE TABLE t(a, b);
CREATE TABLE aux.t(a, b);
CREATE TABLE log(what);
CREATE TEMP TABLE log(id INTEGER PRIMARY KEY AUTOINCREMENT, what);
CREATE TRIGGER own AFTER INSERT ON t BEGIN INSERT INTO log(what) VALUES ('own'); END;
CREATE TEMP TRIGGER one AFTER INSERT ON t BEGIN INSERT INTO log(what) VALUES ('one ' || new.a); END;
CREATE TRIGGER temp.two AFTER INSERT ON main.t BEGIN
  INSERT INTO log(what) VALUES ('two');
  INSERT INTO aux.t SELECT new.a, count(*) FROM main.log;
END;
CREATE TEMP TRIGGER own BEFORE INSERT ON aux.t WHEN new.a = 3 BEGIN SELECT raise(ABORT, 'no'); END;
CREATE TEMP TRIGGER temp.bad AFTER INSERT ON t BEGIN SELECT 1; END;
CREATE TRIGGER bad AFTER INSERT ON aux.t BEGIN SELECT 1; END;
CREATE TRIGGER main.bad AFTER INSERT ON temp.log BEGIN SELECT 1; END;
CREATE TRIGGER bad AFTER INSERT ON t BEGIN DELETE FROM main.log; END;
CREATE TEMP TRIGGER bad AFTER INSERT ON missing BEGIN SELECT 1; END;
CREATE TRIGGER beside AFTER DELETE ON log BEGIN DELETE FROM main.log; END;
INSERT INTO t VALUES (1, 1), (2, 2);
INSERT INTO t VALUES (4, 4), (3, 3);
SELECT * FROM log ORDER BY id;
SELECT * FROM main.log;
SELECT * FROM aux.t;
.connection 1
INSERT INTO t VALUES (3, 3);
CREATE TABLE unrelated(a);
.connection 0
INSERT INTO t VALUES (5, 5);
SELECT * FROM log ORDER BY id;

-- ALTER TABLE reaches the TEMP objects that name the table, and no namesake's.
CREATE TEMP VIEW pair AS SELECT main.t.a, aux.t.a AS other FROM main.t, aux.t;
ALTER TABLE t RENAME COLUMN a TO x;
SELECT type, name, tbl_name, sql FROM sqlite_temp_schema ORDER BY rowid;
ALTER TABLE aux.t RENAME TO far;
ALTER TABLE t RENAME TO near;
ALTER TABLE near DROP COLUMN x;
ALTER TABLE near ADD COLUMN c;
ALTER TABLE log RENAME TO notes;
SELECT type, name, tbl_name, sql FROM sqlite_temp_schema ORDER BY rowid;
INSERT INTO near(x) VALUES (6);
SELECT count(*) FROM pair;

-- A table takes its TEMP triggers with it, and leaves those of a namesake.
CREATE TEMP TABLE near(z);
DROP TABLE near;
BEGIN;
DROP TABLE near;
SELECT name FROM sqlite_temp_schema;
ROLLBACK;
DROP TRIGGER own;
DROP TRIGGER main.one;
SELECT name FROM sqlite_temp_schema UNION ALL SELECT name FROM sqlite_schema;
CREATE VIEW v AS SELECT x FROM near;
CREATE TEMP TRIGGER instead INSTEAD OF UPDATE ON v BEGIN INSERT INTO notes(what) VALUES (old.x); END;
UPDATE v SET x = 0 WHERE x = 6;
SELECT * FROM notes ORDER BY id;

-- The cascades of DROP TABLE reach other databases.
PRAGMA foreign_keys = ON;
CREATE TABLE parent(id PRIMARY KEY);
CREATE TABLE child(p REFERENCES parent ON DELETE CASCADE);
CREATE TEMP TRIGGER gone AFTER DELETE ON child BEGIN INSERT INTO far VALUES (old.p, 0); END;
INSERT INTO parent VALUES (9);
INSERT INTO child VALUES (9);
DROP TABLE parent;
SELECT * FROM far;
