-- RETURNING gives an integer for a whole number in a REAL column.
-- seen in: 3.40.1
-- should give: 0|0.0
-- gives: 0|0
CREATE TABLE t(a, b REAL);
INSERT INTO t(a) VALUES (0);
UPDATE t SET b = a RETURNING *;
