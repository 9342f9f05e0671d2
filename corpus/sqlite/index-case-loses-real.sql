-- note: The index gives the integer 0, and the table the real 0.0.
CREATE TABLE t(a, b REAL AS (a) STORED);
CREATE INDEX i ON t(CASE WHEN 1 THEN b END);
INSERT INTO t VALUES (0);
