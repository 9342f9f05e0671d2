-- check: result
-- note: A row that INSERT OR FAIL rejects still advances the AUTOINCREMENT sequence. translate/insert.rs writes sqlite_sequence for each row (lines 739 and 1587), before it checks the row's constraints (line 914). See Turso's #8740.
CREATE TABLE t(a INTEGER PRIMARY KEY AUTOINCREMENT, b UNIQUE);
INSERT OR FAIL INTO t(b) VALUES (0), (0);
