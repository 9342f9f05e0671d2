-- note: A plan may have no need of a view's sum, which would overflow.
CREATE TABLE t(id INTEGER PRIMARY KEY);
INSERT INTO t VALUES (5000000000000000000), (NULL);
CREATE VIEW v AS SELECT 0, 0, 0 UNION SELECT 0, sum(id), id FROM t;
SELECT sum(0) FROM v JOIN t ON (0, t.id) BETWEEN (0, 0) AND (0, 0);
