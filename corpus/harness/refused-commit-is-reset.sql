-- note: A COMMIT that a deferred key refuses must not stay active on the reference.
-- check: error
-- seed: 55045685
PRAGMA journal_mode = wal;
PRAGMA foreign_keys = 1;
CREATE TABLE t(a UNIQUE, b REFERENCES t(a));
CREATE INDEX i ON t(b);
BEGIN;
PRAGMA defer_foreign_keys = 1;
INSERT INTO t(b) VALUES (0);
COMMIT;
DROP INDEX i;
