-- In a BEFORE UPDATE trigger, a column is NULL if it is generated from one that the UPDATE doesn't
-- set.
-- seen in: 3.40.1
-- should give: 1
-- gives: NULL
CREATE TABLE t(a, b AS (a), c);
CREATE TABLE seen(b);
CREATE TRIGGER g BEFORE UPDATE ON t BEGIN INSERT INTO seen VALUES (new.b); END;
INSERT INTO t VALUES (1, 0);
UPDATE t SET c = 2;
SELECT quote(b) FROM seen;
