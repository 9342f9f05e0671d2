-- note: In 3.55.0, a scan of this index for b fails with "internal query planner error". The index check passes over it.
CREATE TABLE t(a REAL, b ANY AS (a), c TEXT) STRICT;
CREATE INDEX i ON t(b) WHERE c;
