-- RETURNING gives an integer for a whole number that a CASE passes on from a REAL column. SELECT
-- gives the real.
-- seen in: 3.40.1 3.55.0
-- should give: 1.0
-- gives: 1
CREATE TABLE t(a, b REAL);
INSERT INTO t VALUES (0, 1) RETURNING CASE WHEN a = 0 THEN b END;
