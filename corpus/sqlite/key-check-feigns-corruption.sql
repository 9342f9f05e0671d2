-- note: In 3.55.0, the UPDATE fails with "database disk image is malformed", and not on its foreign key.
PRAGMA foreign_keys = ON;
CREATE TABLE t(a UNIQUE, b REFERENCES t(a));
CREATE INDEX i ON t(0 || a) WHERE b NOT NULL;
INSERT INTO t VALUES (0, 0);
UPDATE t SET b = 1, a = 0;
