-- note: A false alarm: which loop of a join is the outer one decides how its sum is rounded.
CREATE TABLE t(a);
INSERT INTO t VALUES (9007199254740992.0), (0.1), (0), (-9007199254740993), (0);
SELECT avg(z.a) FROM (SELECT * FROM t ORDER BY 1) z JOIN t;
