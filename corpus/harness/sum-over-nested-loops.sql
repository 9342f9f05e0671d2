-- note: A false alarm: which loop of a join is the outer one decides how its sum is rounded.
CREATE TABLE t(a);
INSERT INTO t VALUES (9007199254740992.0), (0.1), (0), (-9007199254740993), (0);
SELECT avg(z.a) FROM (SELECT * FROM t ORDER BY 1) z JOIN t;
CREATE TABLE u(a);
INSERT INTO u VALUES (9e999), (-1.7976931348623157e308);
CREATE TABLE v(b);
INSERT INTO v VALUES (0);
SELECT avg(a) FROM v FULL JOIN v w ON 0, u;
