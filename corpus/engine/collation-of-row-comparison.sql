-- note: A row value with a COLLATE passes on the collation of its first term.
CREATE TABLE t(a, b);
INSERT INTO t(b) VALUES ('b'), ('B');
SELECT (0, 0) = (0, a COLLATE NOCASE) FROM t UNION SELECT b FROM t;
