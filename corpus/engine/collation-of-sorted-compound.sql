-- note: A compound that is sorted by a collation compares as a subquery does.
CREATE TABLE t(a COLLATE RTRIM);
INSERT INTO t VALUES ('a ');
SELECT 'a' IN (SELECT a FROM t UNION SELECT 0 ORDER BY 1 COLLATE RTRIM);
