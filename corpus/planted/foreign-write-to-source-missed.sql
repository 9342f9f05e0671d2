-- note: replicas aren't told that SQLite has written to their source
-- plant: foreign-write-to-source-missed
-- check: replica
-- seed: 2
PRAGMA journal_mode = wal;
PRAGMA binlog = on;
