-- note: A false alarm: the order of the groups decides whether EXCEPT keeps 1 or 1.0.
CREATE TABLE t(a TEXT);
INSERT INTO t VALUES (1), (1.0);
SELECT sum(a) FROM t GROUP BY a / -2, rowid EXCEPT SELECT a FROM t;
