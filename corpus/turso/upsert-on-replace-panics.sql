-- note: Turso 0.8.3 panics when an upsert names a constraint that is ON CONFLICT REPLACE. translate/insert.rs:3669 sorts the upsert's target first, and line 3282 asserts that REPLACE constraints come last. See Turso's #8718.
-- check: panic
-- seed: 1131
PRAGMA journal_mode = wal;
CREATE TABLE t0(id PRIMARY KEY, b UNIQUE ON CONFLICT REPLACE);
INSERT INTO t0(b) VALUES (0) ON CONFLICT(b) DO NOTHING;
