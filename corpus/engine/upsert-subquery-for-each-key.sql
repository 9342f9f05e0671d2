-- note: SQLite works out the subquery of a DO UPDATE once for each key that conflicts, and the engine did once in all.
CREATE TABLE t(a UNIQUE, b);
INSERT INTO t VALUES (1, 0);
INSERT INTO t(rowid, a) VALUES (0, 1), (0, 0), (0, 0) ON CONFLICT DO UPDATE SET b = (SELECT a FROM t ORDER BY 1);
SELECT rowid,* FROM t;
