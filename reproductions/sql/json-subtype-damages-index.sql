-- A JSON function's result counts as JSON while its row's index entry is made, and as text
-- afterwards.
-- seen in: 3.55.0
-- should give: ok
-- gives: missing from index i
CREATE TABLE t(a, b AS (json_set(0, '$', a)));
CREATE INDEX i ON t(b);
INSERT INTO t VALUES (0);
UPDATE t SET a = b;
PRAGMA integrity_check;
