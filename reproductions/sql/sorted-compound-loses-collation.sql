-- A compound is sorted by its second term first, though the first has the column's own collation.
-- seen in: 3.55.0
-- should give: a, B
-- gives: B, a
CREATE TABLE t(a COLLATE NOCASE);
INSERT INTO t VALUES ('B'), ('a');
SELECT a FROM (SELECT * FROM t) UNION SELECT a FROM t ORDER BY 1, 1 COLLATE BINARY;
