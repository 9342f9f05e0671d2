-- note: Either of two failing expressions may be evaluated first.
-- check: error
-- seed: 55084270
PRAGMA journal_mode = wal;
CREATE TABLE t(a);
INSERT INTO t VALUES (0);
SELECT jsonb_array(jsonb_array(x''), jsonb_patch('', 0) COLLATE RTRIM, CASE WHEN a THEN 0 END) FROM t;
