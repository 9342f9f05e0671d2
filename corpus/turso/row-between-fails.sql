-- note: In Turso 0.8.3, BETWEEN on row values fails for lack of registers.
-- check: error
CREATE TABLE t(a, b);
SELECT (a, b) BETWEEN (a, 0) AND (0, 0) FROM t;
