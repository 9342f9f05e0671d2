-- A subquery's columns bring no collation to a comparison of rows.
CREATE TABLE t(a);
INSERT INTO t VALUES ('x'), ('X');
SELECT a FROM t WHERE (a, 1) = (SELECT 'x' COLLATE NOCASE, 1);
