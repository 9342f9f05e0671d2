-- note: An aggregate belongs to the query whose columns it reads, through an alias too.
CREATE TABLE v(a);
CREATE TABLE t(b);
INSERT INTO v VALUES (1), (2);
INSERT INTO t VALUES (1), (2);
SELECT count(*) FROM (SELECT (SELECT a c FROM t GROUP BY b ORDER BY min(c)) FROM v);
SELECT (SELECT a c FROM t GROUP BY b HAVING sum(c) > 2) IS NULL FROM v;
SELECT (SELECT a c FROM t GROUP BY b HAVING sum(c + b) > 3) FROM v;
SELECT (a, 0) IN (SELECT group_concat(a) c, count() FROM t ORDER BY min(c)) FROM v;
