CREATE TABLE t(a INTEGER PRIMARY KEY, b TEXT COLLATE NOCASE);
INSERT INTO t VALUES (1, 'x'), (2, 'Y');
-- These faults count only where the expression would be evaluated.
SELECT a IN (SELECT a, b FROM t) FROM t;
SELECT count(*) FROM t ORDER BY a IN (SELECT a, b FROM t);
SELECT a FROM t ORDER BY a DESC, b IN (SELECT a, b FROM t);
SELECT a FROM t ORDER BY b, (SELECT 1, 2);
SELECT EXISTS (SELECT (1, 2), 0x10000000000000000);
SELECT EXISTS (SELECT (1, missing));
SELECT x FROM (SELECT a AS x, (1, 2) AS y FROM t);
SELECT y FROM (SELECT a AS x, (1, 2) AS y FROM t);
SELECT x FROM (SELECT 1 AS x, abs(-9223372036854775808) UNION ALL SELECT a, 0 FROM t);
SELECT -0x8000000000000000;
SELECT -+9223372036854775808;
-- An unknown collation counts only where something is compared by it.
SELECT b COLLATE lost, ('a' < 'b') COLLATE lost, length(b COLLATE lost), b COLLATE lost IS NULL FROM t;
SELECT b COLLATE lost COLLATE binary = 'X', b COLLATE binary = 'X' COLLATE lost FROM t;
SELECT b COLLATE lost FROM t UNION ALL SELECT 1;
SELECT b COLLATE lost FROM t UNION SELECT 1;
SELECT b COLLATE lost = 'x' FROM t;
SELECT max(b COLLATE lost) FROM t;
SELECT DISTINCT b COLLATE lost FROM t;
SELECT b FROM t ORDER BY 1 COLLATE lost;
SELECT 1 FROM (SELECT b COLLATE lost FROM t);
-- A definition may hold them.
CREATE TRIGGER big AFTER INSERT ON t BEGIN SELECT 0x123456789abcdef01; END;
INSERT INTO t VALUES (3, 'z');
DROP TRIGGER big;
CREATE VIEW ragged AS SELECT (SELECT 1 FROM (VALUES (a, 1), (2))) FROM t;
SELECT * FROM ragged;
ALTER TABLE t RENAME TO u;
DROP VIEW ragged;
ALTER TABLE t ADD c DEFAULT -0x8000000000000000;
SELECT c FROM t;
INSERT INTO t(a) VALUES (9);
CREATE TABLE checked(a CHECK (a COLLATE lost > ''));
INSERT INTO checked VALUES (1);
DROP TABLE checked;
-- Row values.
SELECT a FROM t WHERE (a, (b, 1)) = (2, ('y', 1));
SELECT (1, (2, 3)) = (1, (2, 3));
SELECT ('X', 1) = (SELECT 'x' COLLATE NOCASE, 1), (SELECT b, 1) = ('X', 1), (b, 1) = (SELECT 'X', 1) FROM t;
-- A subquery's LIMIT only has to be other than 0.
SELECT (SELECT 1 LIMIT 0.5), (SELECT 1 LIMIT '0'), EXISTS (SELECT 1 LIMIT 'all');
-- Names that need no table of the schema.
SELECT name FROM sqlite_schema UNION ALL SELECT name FROM sqlite_temp_master UNION ALL SELECT sql FROM temp.sqlite_schema;
SELECT main.x.a FROM t AS x;
SELECT main.x.a FROM (SELECT 1 AS a) AS x;
CREATE TABLE small(n CHECK (elsewhere.small.n < 5));
CREATE INDEX some ON small(n) WHERE elsewhere.small.n IS NOT NULL;
INSERT INTO small VALUES (5);
SELECT n FROM small INDEXED BY some WHERE n + 1 > 2;
SELECT subtype(1);
SELECT count() b FROM (SELECT 1 a) GROUP BY b;
SELECT count() + 1 b FROM (SELECT 1 a) GROUP BY (b);
SELECT count() b FROM (SELECT 1 a) GROUP BY b COLLATE nocase;
SELECT count() b FROM (SELECT 1 a) GROUP BY 1 COLLATE nocase;
SELECT count() b FROM (SELECT 1 a) GROUP BY CASE WHEN a THEN b END;
SELECT count() b FROM (SELECT 1 a) GROUP BY b + 1, nothing_here;
SELECT count() b FROM (SELECT 1 a) GROUP BY (SELECT b);
SELECT a FROM (SELECT 1 AS a, json('{') LIMIT 1);
SELECT json(column1) FROM (VALUES ('{'), ('1')) LIMIT 1 OFFSET 1;
