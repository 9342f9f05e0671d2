-- note: a replica goes on following after SQLite has written to it
-- plant: foreign-write-to-replica-missed
-- check: replica
-- seed: 2
PRAGMA journal_mode = wal;
PRAGMA binlog = on;
