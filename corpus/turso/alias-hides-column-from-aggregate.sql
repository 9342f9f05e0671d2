-- note: In Turso 0.8.3, an alias hides a subquery's column from an aggregate in HAVING.
-- check: error
CREATE TABLE t(b);
SELECT total(0) a FROM (SELECT b a FROM t) HAVING total(a);
