-- note: A row value that begins a FILTER was taken for the arguments of a call.
CREATE TABLE t(a, b);
INSERT INTO t VALUES (0, 0);
CREATE VIEW v AS SELECT a FROM t WHERE 0;
SELECT min(a) FILTER (WHERE (y.a, json_set(''), b) = (0, 0, a)) FROM t JOIN v y USING (a) NATURAL RIGHT JOIN t;
