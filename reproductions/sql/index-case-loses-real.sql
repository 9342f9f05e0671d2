-- An index on a CASE gives an integer for a whole number from a generated REAL column.
-- seen in: 3.40.1 3.55.0
-- should give: 0.0
-- gives: 0
CREATE TABLE t(a, b REAL AS (a) STORED);
CREATE INDEX i ON t(CASE WHEN 1 THEN b END);
INSERT INTO t VALUES (0);
SELECT CASE WHEN 1 THEN b END FROM t INDEXED BY i ORDER BY 1;
