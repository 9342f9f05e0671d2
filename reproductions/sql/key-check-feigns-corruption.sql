-- An UPDATE of a table that refers to itself, and has a partial index on an expression, reports a
-- sound file as malformed.
-- seen in: 3.55.0
-- should give: error: FOREIGN KEY constraint failed
-- gives: error: database disk image is malformed
PRAGMA foreign_keys = 1;
CREATE TABLE t(a UNIQUE, b REFERENCES t(a));
CREATE INDEX i ON t(0 || a) WHERE b NOT NULL;
INSERT INTO t VALUES (0, 0);
UPDATE t SET b = 1, a = 0;
