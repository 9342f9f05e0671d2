-- note: a replica takes a write of its own
-- plant: replica-takes-writes
-- check: replica
-- seed: 2
PRAGMA journal_mode = wal;
PRAGMA binlog = on;
