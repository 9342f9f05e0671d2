-- Inside a transaction, a failed DROP COLUMN is undone in the file, but the connection goes on
-- compiling as if the column were gone.
-- seen in: 3.40.1 3.55.0
-- should give: no rows
-- gives: error: no such column: a
CREATE TABLE t(a, b);
CREATE TRIGGER q UPDATE ON t BEGIN UPDATE t SET b = a; END;
BEGIN;
ALTER TABLE t DROP a;
UPDATE t SET b = 0;
