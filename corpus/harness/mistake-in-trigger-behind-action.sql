-- note: One mistake is in a foreign key, the other in a trigger that only a key's action fires.
PRAGMA foreign_keys = ON;
CREATE TABLE t(a AS (0), b, PRIMARY KEY (b));
CREATE TABLE u(c REFERENCES t ON DELETE SET NULL);
CREATE TABLE v(d REFERENCES u);
CREATE TRIGGER q UPDATE ON u BEGIN UPDATE t SET a = 0; END;
REPLACE INTO t VALUES (0);
