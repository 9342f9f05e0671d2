-- A query through a partial index on a generated column of a STRICT table fails. So may one whose
-- WHERE has a row value.
-- seen in: 3.55.0
-- should give: no rows
-- gives: error: internal query planner error
CREATE TABLE t(a REAL, b ANY AS (a), c TEXT) STRICT;
CREATE INDEX i ON t(b) WHERE b;
SELECT b FROM t WHERE b;
