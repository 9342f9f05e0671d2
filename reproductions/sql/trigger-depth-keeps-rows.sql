-- Inside a transaction, an INSERT that fails on the depth of its triggers keeps its rows.
-- seen in: 3.40.1
-- should give: 0
-- gives: 1001
PRAGMA recursive_triggers = 1;
CREATE TABLE t(a);
CREATE TRIGGER g AFTER INSERT ON t BEGIN INSERT INTO t VALUES (1); END;
BEGIN;
INSERT INTO t VALUES (0);
SELECT count(*) FROM t;
