-- note: Writing a change record checks no foreign keys, on the reference as on the engine.
PRAGMA foreign_keys = 1;
CREATE TABLE t(a);
PRAGMA unstable_capture_data_changes_conn('rowid-only,t0');
CREATE TABLE u(b, c, FOREIGN KEY (b, c) REFERENCES t0 DEFERRABLE INITIALLY DEFERRED);
INSERT INTO t VALUES (0);
