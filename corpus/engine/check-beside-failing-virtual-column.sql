-- note: Checking the rows worked out a virtual column that nothing constrains.
CREATE TABLE t(a);
INSERT INTO t VALUES ('{');
ALTER TABLE t ADD b AS (a -> 'x');
ALTER TABLE t ADD c CHECK (1);
PRAGMA integrity_check;
DELETE FROM t;
