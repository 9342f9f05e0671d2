-- note: A false alarm: the reference had no other order of rows for a query with a rowid and a star.
CREATE TABLE t(a, b);
CREATE INDEX i ON t(a, b);
INSERT INTO t(b) VALUES (1), (0);
SELECT * FROM t, t x GROUP BY 1, x.rowid;
