-- note: SQLite 3.55.0 puts 'B' first, though the column is NOCASE. 3.50.4 is right.
CREATE TABLE t(a COLLATE NOCASE);
INSERT INTO t VALUES ('B'), ('a');
SELECT a FROM (SELECT * FROM t) UNION SELECT a FROM t ORDER BY 1, 1 COLLATE BINARY;
