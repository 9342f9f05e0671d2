-- note: An aggregate of a subquery's column was taken for the outer query's, whose value the column shows.
CREATE TABLE t(b);
SELECT (SELECT total(0) a FROM (SELECT t.rowid c FROM t x) WHERE rowid ORDER BY max(c)) FROM t;
SELECT (SELECT total(0), c a FROM (SELECT t.b c) WHERE t.b ORDER BY max(a)) = (0, 0) FROM t;
