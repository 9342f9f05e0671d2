-- note: The reference gives the unmatched rows of a FULL JOIN last in any order, and a LIMIT may keep them.
CREATE TABLE t(a INTEGER PRIMARY KEY, b);
INSERT INTO t VALUES (1, 1), (0, 0);
SELECT y.a FROM t FULL JOIN t y ON y.a = 0 JOIN t z ON y.a IS NOT z.b LIMIT 1;
