-- note: The reference couldn't be kept from an attached table's index if the query named a rowid.
ATTACH ':memory:' AS i;
CREATE TABLE i.t(a, b);
CREATE INDEX i.i1 ON t(b);
INSERT INTO t VALUES (0, 1), (0, 0);
SELECT (SELECT b FROM t GROUP BY rowid, b);
