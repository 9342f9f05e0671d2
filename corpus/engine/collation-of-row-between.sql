-- note: A COLLATE within a row's BETWEEN hides one further right, though it passes on none itself.
CREATE TABLE t(a);
INSERT INTO t VALUES ('B');
SELECT iif((a, 0) BETWEEN (0, 0 COLLATE BINARY) AND (0, 0), a COLLATE NOCASE), a FROM t UNION SELECT a, 0 FROM t UNION SELECT 'b', 0;
SELECT ((a, 0) BETWEEN (0, 0) AND ('z' COLLATE NOCASE, 0)) || 'a' = '1A' FROM t;
