-- note: The reference's other orders lost the collation that a compound has from its second arm.
CREATE TABLE t(a COLLATE NOCASE);
CREATE INDEX i ON t(a);
INSERT INTO t VALUES ('B'), ('b');
SELECT 0, 0 UNION ALL SELECT 0, a FROM t ORDER BY 2 DESC;
