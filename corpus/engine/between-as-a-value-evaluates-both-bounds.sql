-- note: BETWEEN skipped its upper bound outside a condition too
PRAGMA journal_mode = wal;
CREATE TABLE t(a);
INSERT INTO t VALUES (0);
SELECT a BETWEEN 1 AND jsonb_array_insert(a, '$', a) FROM t;
