-- An INSERT that breaks an immediate and a deferred key is undone, but the deferred violation
-- still counts.
-- seen in: 3.40.1
-- should give: no rows
-- gives: error: FOREIGN KEY constraint failed
PRAGMA foreign_keys = 1;
CREATE TABLE t(a PRIMARY KEY, b REFERENCES t, c REFERENCES t DEFERRABLE INITIALLY DEFERRED);
BEGIN;
INSERT INTO t VALUES (0, 1, 1);
COMMIT;
