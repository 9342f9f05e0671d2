-- The sum belongs to the middle query, stands in the innermost, and reads the outermost too.
CREATE TABLE t(n);
INSERT INTO t VALUES (1), (2), (4);
SELECT (SELECT (SELECT sum(t.n * middle.n)) FROM t AS middle) FROM t;
