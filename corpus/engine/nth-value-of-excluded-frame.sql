-- note: The argument was refused, though no row of the frame was left.
CREATE TABLE t(a);
INSERT INTO t VALUES (0);
SELECT nth_value(a, 0) OVER (ROWS CURRENT ROW EXCLUDE GROUP) FROM t;
