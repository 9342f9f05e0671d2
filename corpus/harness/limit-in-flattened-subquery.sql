-- note: A false alarm: SQLite applies the outer ORDER BY before the inner LIMIT, which may keep any row.
CREATE TABLE t(a UNIQUE);
INSERT INTO t VALUES (2), (1);
SELECT * FROM (SELECT a FROM t WHERE a IN (1, 2) LIMIT 1) ORDER BY a DESC;
