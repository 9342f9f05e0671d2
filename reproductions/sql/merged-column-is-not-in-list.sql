-- A FULL JOIN merges a TEXT column with one that holds an integer. The result equals 0, and isn't
-- in a list of zeros.
-- seen in: 3.55.0
-- should give: 1|1
-- gives: 1|0
CREATE TABLE t(a);
CREATE TABLE u(a TEXT);
INSERT INTO t VALUES (0);
SELECT a = 0, a IN (0, 0, 0) FROM u FULL JOIN t USING (a);
