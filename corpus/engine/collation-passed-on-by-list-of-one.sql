-- note: A COLLATE in a list of one is still that of the expression around it.
CREATE TABLE t(a);
INSERT INTO t VALUES ('A');
SELECT CASE WHEN a IN (0 COLLATE RTRIM) THEN a ELSE 'a' END = a COLLATE NOCASE FROM t;
