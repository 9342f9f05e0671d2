-- note: A row value with a COLLATE passes on the collation of its first term.
CREATE TABLE t(a, b);
INSERT INTO t(b) VALUES ('b'), ('B');
SELECT (0, 0) = (0, a COLLATE NOCASE) FROM t UNION SELECT b FROM t;
CREATE TABLE r(b COLLATE RTRIM);
INSERT INTO r VALUES ('a '), ('a');
SELECT (0, b COLLATE NOCASE) IN (SELECT 0, 0) FROM t UNION SELECT b FROM r;
