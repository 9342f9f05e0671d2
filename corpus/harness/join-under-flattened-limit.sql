-- note: A false alarm: flattening let the outer ORDER BY choose the row, in whatever order the join found them.
CREATE TABLE t(a, b UNIQUE, c, PRIMARY KEY (a, b));
INSERT INTO t VALUES (0, 0, 0), (NULL, 2, NULL), (NULL, 1, NULL);
SELECT * FROM (SELECT y.a FROM t x JOIN t y ON y.b < x.b LIMIT 1) ORDER BY a DESC;
