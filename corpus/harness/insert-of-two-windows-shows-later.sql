-- note: a write's tied window rows were tried in too few orders, as only a later audit showed them
CREATE TABLE t(a, b);
INSERT INTO t VALUES (1, 0), (0, 0);
INSERT INTO t SELECT first_value(a) OVER (ORDER BY 0), cume_dist() OVER (ORDER BY a) FROM t UNION SELECT * FROM t;
