-- note: Rows that tie under ORDER BY may come in any order, also where the reference reads them from an index.
CREATE TABLE t(a, b);
CREATE INDEX i ON t(b % 0);
WITH n AS (SELECT 0 UNION SELECT 1) REPLACE INTO t(a) SELECT * FROM n;
SELECT * FROM t ORDER BY b % 0 DESC, b;
