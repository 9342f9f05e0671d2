-- note: Turso 0.8.3 refuses to drop a column that has its own REFERENCES clause. translate/alter.rs:1064 refuses any column of a foreign key, though such a key goes with its column. See Turso's #9077.
-- check: error
-- seed: 111
-- for sqlite3: .open case.db
PRAGMA journal_mode = wal;
CREATE TABLE t(a, b REFERENCES t);
.connection 1
-- for sqlite3: .open case.db
PRAGMA journal_mode = wal;
ALTER TABLE t DROP b;
