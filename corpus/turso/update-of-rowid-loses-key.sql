-- note: In Turso 0.8.3, an UPDATE that sets the rowid and a declared key takes the key for the rowid, and stores NULL in it.
-- check: result
CREATE TABLE t(a PRIMARY KEY);
INSERT INTO t VALUES (0);
UPDATE t SET a = 0, rowid = 0;
SELECT * FROM t;
