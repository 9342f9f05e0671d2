-- A row without a parent is committed, if its key has a SET NULL action that the same statement
-- could set off.
-- seen in: 3.40.1
-- should give: error: FOREIGN KEY constraint failed
-- gives: no rows
PRAGMA foreign_keys = 1;
CREATE TABLE t(a PRIMARY KEY, b REFERENCES t ON DELETE SET NULL);
REPLACE INTO t VALUES (0, 1);
