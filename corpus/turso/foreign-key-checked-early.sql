-- note: Turso 0.8.3 checks an immediate foreign key at each row, not at the end of the statement. translate/insert.rs:4040 halts at the row, where SQLite counts violations until the statement ends. See Turso's #9050.
-- check: error
-- seed: 134
PRAGMA journal_mode = wal;
PRAGMA foreign_keys = 1;
CREATE TABLE t(b INTEGER PRIMARY KEY, a REFERENCES t);
INSERT INTO t(a) VALUES (2), (1);
