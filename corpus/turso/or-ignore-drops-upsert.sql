-- note: In Turso 0.8.3, OR IGNORE discards the DO UPDATE clause. translate/insert.rs:2096 replaces the upsert clause with DO NOTHING. See Turso's #8732.
-- check: result
-- seed: 224
PRAGMA journal_mode = wal;
CREATE TABLE t(a);
CREATE UNIQUE INDEX i ON t(a);
INSERT OR IGNORE INTO t VALUES (0), (0) ON CONFLICT DO UPDATE SET a = 0;
