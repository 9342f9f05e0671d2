-- note: In Turso 0.8.3, || makes a blob of two blobs, so an index on it is damaged to SQLite.
-- check: integrity
CREATE TABLE t(a);
CREATE INDEX i ON t(a || a);
INSERT INTO t VALUES (x'');
