-- note: A view's column had the type of a sorted compound's first term.
CREATE TABLE t(a, b TEXT, c INT);
CREATE VIEW v AS SELECT (SELECT a FROM t EXCEPT SELECT 0 ORDER BY 1 COLLATE BINARY), (SELECT c FROM t EXCEPT SELECT b FROM t ORDER BY 1 COLLATE BINARY);
PRAGMA table_xinfo(v);
