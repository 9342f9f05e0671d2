-- note: A false alarm: 1 and 1.0 tie under the order of the view, so DISTINCT keeps either.
CREATE TABLE t(c, a TEXT);
INSERT INTO t VALUES (1, 0);
CREATE VIEW v(a, b) AS SELECT 0, 0 b UNION SELECT a, 1 FROM t UNION ALL SELECT 0, avg(c) b FROM t ORDER BY b;
SELECT DISTINCT b FROM v;
