-- note: In Turso 0.8.3, ORDER BY takes `x IN ()` for the column number 0.
-- check: error
CREATE TABLE t(a);
SELECT a FROM t ORDER BY a IN ();
