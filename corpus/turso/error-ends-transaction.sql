-- note: In Turso 0.8.3, a failed expression rolls back the whole transaction. For an error that it doesn't list, in a statement with no savepoint of its own, Program::abort rolls back the transaction (vdbe/mod.rs:3631).
-- check: result
-- seed: 1244
PRAGMA journal_mode = wal;
BEGIN;
VALUES (abs(-9223372036854775807 - 1));
