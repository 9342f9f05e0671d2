-- note: EXISTS evaluates no column of a UNION ALL, so a mistake there goes unseen.
CREATE TABLE t(a);
SELECT * FROM t WHERE EXISTS (SELECT a UNION ALL SELECT count() FILTER (WHERE a));
