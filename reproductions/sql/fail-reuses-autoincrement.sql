-- The rows that a failed INSERT OR FAIL keeps don't advance sqlite_sequence. Once they are
-- deleted, AUTOINCREMENT gives their rowids out again.
-- seen in: 3.40.1 3.55.0
-- should give: 2
-- gives: 1
CREATE TABLE t(a INTEGER PRIMARY KEY AUTOINCREMENT, b UNIQUE);
INSERT OR FAIL INTO t(b) VALUES (0), (0);
DELETE FROM t;
INSERT INTO t(b) VALUES (1) RETURNING a;
