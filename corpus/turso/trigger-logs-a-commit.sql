-- note: In Turso 0.8.3, a trigger's write logs a commit record in mid-statement. Triggers are compiled with the capture setting (translate/trigger_exec.rs:579), so each of their statements ends in emit_cdc_autocommit_commit. See Turso's #7878.
-- check: cdc
-- seed: 1000
PRAGMA journal_mode = wal;
CREATE TABLE t(a);
CREATE TRIGGER q INSERT ON t BEGIN DELETE FROM t ; END;
PRAGMA capture_data_changes_conn('after');
INSERT INTO t VALUES (0);
