-- note: A false alarm: in a compound, the reference never gave its last window the rows as they are stored.
CREATE TABLE t(a);
WITH n(i) AS (SELECT 6 UNION ALL SELECT i + 1 FROM n WHERE i < 30) INSERT INTO t SELECT i FROM n;
INSERT INTO t VALUES (1);
SELECT count() OVER (ORDER BY a ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING), row_number() OVER () FROM t INTERSECT SELECT a, 1 FROM t;
