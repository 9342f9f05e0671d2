-- note: the reference answered from an index that its own ADD COLUMN had spoilt
PRAGMA journal_mode = wal;
CREATE TABLE t(a, PRIMARY KEY (a)) WITHOUT ROWID;
CREATE INDEX i ON t("a b");
INSERT INTO t VALUES (0);
ALTER TABLE t ADD "a b";
INSERT INTO t VALUES ((SELECT "a b" FROM t), 0);
