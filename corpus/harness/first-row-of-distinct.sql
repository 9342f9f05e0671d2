-- note: A false alarm: the rows of the table and of the subquery were both reversed, which changed nothing.
CREATE TABLE t(a);
CREATE TABLE u(c INTEGER, a, b UNIQUE, PRIMARY KEY (c));
INSERT INTO t VALUES (0);
INSERT INTO u VALUES (0, 0, -1), (-2, 0, 0);
SELECT *, (SELECT DISTINCT c FROM u, t) FROM t;
