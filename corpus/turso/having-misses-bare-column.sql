-- note: In Turso 0.8.3, a bare column is NULL in HAVING without GROUP BY.
-- check: result
CREATE TABLE t(a);
INSERT INTO t VALUES (0);
SELECT min(0) FROM t HAVING a IS 0;
