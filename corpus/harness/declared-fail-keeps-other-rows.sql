-- note: False alarm: a constraint's own FAIL keeps the rows before it, in whatever order they come.
CREATE TABLE t(a UNIQUE, b, UNIQUE (b) ON CONFLICT FAIL);
INSERT INTO t(a) VALUES (1), (0);
UPDATE t SET b = 0 WHERE a NOT NULL;
SELECT * FROM t;
