-- note: Sorted either way, the ties have a 1 in the middle. In the order of the key they have the 0.
CREATE TABLE t(a, c, b TEXT, PRIMARY KEY (a, c)) WITHOUT ROWID;
CREATE INDEX i ON t(b);
INSERT INTO t VALUES (0, 0, 0), (-1, 1, 0), (0, 1, '');
SELECT y.c FROM t x JOIN t y ORDER BY x.b LIMIT 1 OFFSET 1;
