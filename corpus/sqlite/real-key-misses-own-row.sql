-- check: error
-- note: In 3.40.1, a row that is its own parent is refused, if its key is in a REAL column.
PRAGMA foreign_keys = 1;
CREATE TABLE t(b INTEGER PRIMARY KEY, a REAL REFERENCES t);
INSERT INTO t VALUES (0, 0);
