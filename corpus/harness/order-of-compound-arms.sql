-- note: A false alarm: the rows of a compound come in any order, and so a bare column or DISTINCT keeps any.
CREATE TABLE t(a, b);
INSERT INTO t VALUES (0, 1);
WITH c0 AS (SELECT 1, a, 0 FROM t UNION SELECT 1, 0, 0 UNION ALL SELECT *, 0 FROM t) SELECT a, count() FROM c0;
CREATE TABLE u(a);
CREATE VIEW v AS SELECT 0, a FROM u UNION SELECT 1, 1 UNION ALL SELECT 0, 1.0;
SELECT DISTINCT a FROM v;
