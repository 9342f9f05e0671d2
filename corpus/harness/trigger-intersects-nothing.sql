-- note: An arm of a trigger's compound need not run, once those before it have no row in common.
CREATE TABLE t(a, b TEXT);
CREATE TRIGGER q AFTER INSERT ON t BEGIN SELECT * FROM t INTERSECT SELECT 0, 0 INTERSECT SELECT a, jsonb_array_insert(0, '$', a) FROM t; END;
INSERT INTO t VALUES (0, 0);
