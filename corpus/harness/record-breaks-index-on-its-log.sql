-- note: A statement whose own record breaks a unique index on the log is undone, in a transaction too.
CREATE TABLE t(a);
CREATE INDEX i ON t(a);
PRAGMA unstable_capture_data_changes_conn('full,t0');
DROP INDEX i;
CREATE UNIQUE INDEX i ON t0(id);
CREATE UNIQUE INDEX i ON t0(table_name, operation_type);
INSERT INTO t VALUES (1);
INSERT INTO t VALUES (2);
BEGIN;
INSERT INTO t VALUES (3);
DELETE FROM t;
COMMIT;
