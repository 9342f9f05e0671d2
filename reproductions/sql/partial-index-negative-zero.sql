-- Through a partial index on -0.0, a query gives a real for the integer that the row holds.
-- seen in: 3.55.0
-- should give: integer
-- gives: real
CREATE TABLE t(a INT);
CREATE INDEX i ON t(a) WHERE a IS -0.0;
INSERT INTO t VALUES (0);
SELECT typeof(a) FROM t INDEXED BY i WHERE a IS -0.0;
