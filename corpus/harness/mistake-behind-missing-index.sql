-- note: False alarm: both the index and the assignment are wrong.
CREATE TABLE t(a AS (0), b);
UPDATE t INDEXED BY i4 SET a = 0;
