-- note: the ORDER BY of a trigger's query was bound, though SQLite drops it first
PRAGMA journal_mode = wal;
CREATE TABLE t(a);
CREATE TRIGGER q INSERT ON t BEGIN SELECT 0 ORDER BY a ; END;
INSERT INTO t VALUES (0);
