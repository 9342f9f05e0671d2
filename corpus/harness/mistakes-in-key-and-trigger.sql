-- note: Of a missing parent table and a trigger's mistake, either may be named.
-- check: schema
-- seed: 55066096
PRAGMA journal_mode = wal;
PRAGMA foreign_keys = 1;
CREATE TABLE t(a REFERENCES t3);
CREATE TRIGGER q INSERT ON t BEGIN UPDATE u SET b = 0; END;
CREATE TABLE u(b AS (0), c);
INSERT INTO t VALUES (0);
