-- note: In Turso 0.8.3, concat_ws skips blobs as if they were NULL. exec_concat_ws (vdbe/value.rs:1500) keeps only text and numbers. See Turso's #4719.
-- check: result
-- seed: 20
PRAGMA journal_mode = wal;
CREATE TABLE t0(a, d);
INSERT INTO t0(d) VALUES (zeroblob(1));
UPDATE t0 SET a = concat_ws(0, d);
