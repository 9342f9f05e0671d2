-- Inside a transaction, a REPLACE that gives a rowid of the wrong type keeps the rows before it.
-- So do an upsert and INSERT OR FAIL.
-- seen in: 3.40.1
-- should give: 0
-- gives: 1
CREATE TABLE t(a INTEGER PRIMARY KEY);
BEGIN;
REPLACE INTO t VALUES (0), ('');
SELECT count(*) FROM t;
