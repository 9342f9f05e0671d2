-- note: A generated column may take what a JSON function stored for text.
-- check: result
-- seed: 55041645
PRAGMA journal_mode = wal;
CREATE TABLE t(a, b AS (jsonb_replace(0, '$', a)) STORED);
INSERT INTO t VALUES (json_insert(0));
