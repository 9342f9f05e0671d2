-- IN overlooks the NULL in a descending index.
-- seen in: 3.40.1
-- should give: 1
-- gives: 0
CREATE TABLE t(a, b NOT NULL);
CREATE INDEX i ON t(a DESC);
INSERT INTO t VALUES (NULL, 0), (0, 1);
SELECT (1 IN (SELECT a FROM t)) IS NULL;
