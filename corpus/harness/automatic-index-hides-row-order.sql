-- note: The reference's automatic index sorts the rows, in whatever order they come.
CREATE TABLE t(a, b);
INSERT INTO t VALUES (1, 1), (0, 1);
SELECT group_concat(DISTINCT z.a) FROM t, t z USING (b);
