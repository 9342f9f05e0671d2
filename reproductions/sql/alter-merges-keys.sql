-- ALTER TABLE takes two keys that differ only in a collation for one, and refuses the table.
-- seen in: 3.40.1 3.55.0
-- should give: no rows
-- gives: error: error in table t: conflicting ON CONFLICT clauses specified
CREATE TABLE t(a, b COLLATE NOCASE UNIQUE ON CONFLICT IGNORE, UNIQUE (b COLLATE BINARY) ON CONFLICT ABORT);
ALTER TABLE t DROP a;
