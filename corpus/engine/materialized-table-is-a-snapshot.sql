-- The subquery reads the rows as they were before the UPDATE.
CREATE TABLE t(id INTEGER PRIMARY KEY, n);
INSERT INTO t VALUES (1, 1), (2, 1), (3, 1);
WITH was AS MATERIALIZED (SELECT * FROM t) UPDATE t SET n = (SELECT sum(n) FROM was WHERE was.id <= t.id);
SELECT * FROM t;
