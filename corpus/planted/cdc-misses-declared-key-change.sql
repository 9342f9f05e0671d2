-- note: a change to a primary key that isn't the rowid is logged as an update
-- plant: cdc-misses-declared-key-change
-- check: cdc
-- seed: 33
PRAGMA journal_mode = wal;
CREATE TABLE t(a, PRIMARY KEY (a));
INSERT INTO t VALUES (0);
PRAGMA unstable_capture_data_changes_conn('rowid-only');
UPDATE t SET a = 1;
SELECT * FROM "turso_cdc" ORDER BY _rowid_ DESC LIMIT 4;
