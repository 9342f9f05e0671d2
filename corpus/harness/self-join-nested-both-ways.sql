-- note: No order of the reference had both the second loop outside and the first row first.
CREATE TABLE t0(c, a, b);
CREATE INDEX i ON t0(c) WHERE b NOT NULL;
ANALYZE;
INSERT INTO t0 VALUES (0, 0, 0), (1, 0.0, - 1);
SELECT min(y.a) FROM t0 x JOIN t0 y ON y.c > x.b;
