-- Inside a transaction, an INSERT that fails on a STRICT type keeps the rows before the bad one.
-- seen in: 3.40.1
-- should give: 0
-- gives: 1
CREATE TABLE t(a INTEGER) STRICT;
BEGIN;
INSERT INTO t VALUES (0), ('');
SELECT count(*) FROM t;
