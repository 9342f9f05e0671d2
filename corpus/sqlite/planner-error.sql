-- note: In 3.55.0, the query fails with "internal query planner error".
CREATE TABLE t(a REAL, b ANY AS (a), c TEXT) STRICT;
CREATE INDEX i ON t(b) WHERE b;
SELECT b FROM t WHERE b;
