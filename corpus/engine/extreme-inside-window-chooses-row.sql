-- note: The last min or max chooses the row of a bare column, and one inside a window comes last.
CREATE TABLE t(a, b);
INSERT INTO t VALUES (0, 0), (1, 1);
SELECT min(b) OVER (ORDER BY min(a)), max(b) FROM t;
