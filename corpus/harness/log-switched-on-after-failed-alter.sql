-- note: The reference must be able to make the replication log's table after an ALTER TABLE has failed in the same transaction.
CREATE TABLE t(a);
CREATE VIEW v AS SELECT a FROM missing;
BEGIN;
ALTER TABLE t RENAME TO u;
PRAGMA binlog = on;
COMMIT;
