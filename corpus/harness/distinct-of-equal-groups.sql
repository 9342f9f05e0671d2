-- note: A false alarm: the order of the groups decides whether DISTINCT keeps 0 or 0.0.
CREATE TABLE t(a);
CREATE INDEX i ON t(a);
INSERT INTO t VALUES (1.5), (0);
SELECT DISTINCT a - a FROM t GROUP BY a ORDER BY 1 DESC;
