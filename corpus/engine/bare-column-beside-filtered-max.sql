-- A `max` whose FILTER leaves a row out has no say in the bare columns.
CREATE TABLE t(n, name);
INSERT INTO t VALUES (1, 'low'), (3, 'high'), (2, 'middle');
SELECT max(n), max(n) FILTER (WHERE n > 9), name FROM t;
