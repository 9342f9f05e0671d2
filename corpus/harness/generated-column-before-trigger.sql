-- note: A false alarm: the reference works out a generated column from NULLs for a BEFORE trigger.
CREATE TABLE t(a INTEGER, b REAL AS (hex(a)), c TEXT) STRICT;
CREATE TRIGGER g UPDATE ON t BEGIN SELECT 1; END;
INSERT INTO t VALUES (0, 0), (1, 1);
UPDATE t SET c = 2;
