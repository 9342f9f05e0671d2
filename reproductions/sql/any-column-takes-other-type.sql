-- A generated ANY column is read from an index on another column with the same expression.
-- seen in: 3.40.1 3.55.0
-- should give: text
-- gives: integer
CREATE TABLE t(c INT, a ANY AS (c || ''), b INT AS (c || '')) STRICT;
CREATE INDEX i ON t(a, b);
INSERT INTO t VALUES (2);
SELECT typeof(a) FROM t INDEXED BY i;
