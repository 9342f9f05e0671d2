-- Beside a BEFORE UPDATE trigger, a generated column is worked out from NULLs, and a STRICT table
-- refuses that value.
-- seen in: 3.55.0
-- should give: no rows
-- gives: error: cannot store TEXT value in REAL column t.b
CREATE TABLE t(a INTEGER, b REAL AS (hex(a)), c TEXT) STRICT;
CREATE TRIGGER g BEFORE UPDATE ON t BEGIN SELECT 1; END;
INSERT INTO t VALUES (0, 'x');
UPDATE t SET c = 'y';
