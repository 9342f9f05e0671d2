-- note: Below a window, the reference takes the 1 that GROUP BY 1 stands for as another column's number.
CREATE TABLE t(a);
INSERT INTO t VALUES (0), (0);
SELECT 1, rowid, ntile(1) OVER () FROM t GROUP BY 1;
SELECT DISTINCT count(), 7 AS n, rank() OVER () FROM t GROUP BY 2;
