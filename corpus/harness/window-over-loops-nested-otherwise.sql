-- note: The reference nested its loops otherwise only while it shuffled a window's rows too.
CREATE TABLE t(a);
CREATE TABLE t1(a);
INSERT INTO t VALUES (0);
INSERT INTO t1 VALUES (NULL), (0), (NULL);
SELECT (SELECT lag(t1.a, - 1) OVER () FROM (SELECT nth_value(a, 1) OVER () FROM t) LEFT JOIN t1 JOIN t1 z ORDER BY t1.rowid, 1);
