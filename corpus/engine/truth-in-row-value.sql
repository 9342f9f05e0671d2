-- note: Inside a row value, IS TRUE compares with 1.
CREATE TABLE t(a);
INSERT INTO t VALUES (2);
SELECT * FROM t WHERE (a, 0) IS (TRUE, 0);
