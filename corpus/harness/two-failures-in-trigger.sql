-- note: A false alarm: the first row has the wrong type and the second overflows, and either may be met first.
CREATE TABLE t(c INTEGER PRIMARY KEY, a);
CREATE VIEW v(a, b) AS SELECT * FROM t;
CREATE TRIGGER q INSTEAD OF UPDATE ON v BEGIN DELETE FROM t WHERE c = 0; INSERT INTO t(c) VALUES (''), (abs(-9223372036854775807 - 1)); END;
INSERT INTO t VALUES (0, 0);
UPDATE v SET b = 0;
