-- note: a TEMP table was tried in no other order when the query named its rowid
PRAGMA journal_mode = wal;
CREATE TEMP TABLE t(a);
CREATE INDEX i ON t(a DESC);
INSERT INTO t VALUES (1), (TRUE);
SELECT oid FROM t GROUP BY a;
