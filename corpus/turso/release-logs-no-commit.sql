-- check: cdc
-- note: A transaction that RELEASE commits gets no commit record. COMMIT emits the record (translate/transaction.rs:101), and translate_release (translate/rollback.rs:20) doesn't.
CREATE TABLE t(a);
PRAGMA capture_data_changes_conn('full');
SAVEPOINT p;
INSERT INTO t VALUES (0);
RELEASE p;
