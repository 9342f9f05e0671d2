-- note: A statement may be refused for its trigger, though its foreign key is wrong too.
PRAGMA foreign_keys = ON;
CREATE TABLE t(a, b REFERENCES t);
CREATE TRIGGER q DELETE ON t BEGIN INSERT INTO t VALUES (0); END;
DELETE FROM t;
