-- A subquery has no row, but its second column keeps the value of the row that OFFSET skipped.
-- seen in: 3.40.1 3.55.0
-- should give: 1
-- gives: 0
CREATE TABLE t(a);
INSERT INTO t VALUES (0), (1);
SELECT ((5, 6) = (SELECT DISTINCT 5, 5 FROM t ORDER BY 1 LIMIT 1 OFFSET 1)) IS NULL;
