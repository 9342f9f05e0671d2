-- An upsert commits a row without its parent, in a table that also refers to a generated
-- column of its own.
-- seen in: 3.55.0
-- should give: no rows
-- gives: t|1|t|1
PRAGMA foreign_keys = 1;
CREATE TABLE t(d INTEGER PRIMARY KEY, a REFERENCES t, b AS (d - d + a) UNIQUE, c REFERENCES t(b));
CREATE INDEX i ON t(c, b);
INSERT INTO t(a) VALUES (0), (0), (0) ON CONFLICT (b) DO UPDATE SET c = 0, a = 0;
PRAGMA foreign_key_check;
