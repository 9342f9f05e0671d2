-- note: The subquery has no row, so the comparison is NULL. SQLite gives 0, as the second column keeps its 5.
CREATE TABLE t(a);
INSERT INTO t VALUES (0), (1);
SELECT (5, 6) = (SELECT DISTINCT 5, 5 FROM t ORDER BY 1 LIMIT 1 OFFSET 1);
