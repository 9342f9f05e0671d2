-- UPDATE OR REPLACE removes the parent of the row that it is changing, and SET NULL changes an
-- indexed column of that row. It reports a sound file as malformed.
-- seen in: 3.40.1 3.55.0
-- should give: no rows
-- gives: error: database disk image is malformed
PRAGMA foreign_keys = 1;
CREATE TABLE t(a DEFAULT 0 UNIQUE, b REFERENCES t(a) ON DELETE SET NULL, c UNIQUE, UNIQUE (b));
INSERT INTO t VALUES (0, NULL, 0), (1, 0, 2), (2, 1, 1);
UPDATE OR REPLACE t SET c = 0;
