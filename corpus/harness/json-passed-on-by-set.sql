-- note: The reference takes a generated column that SET copies for JSON, until the row is stored.
CREATE TABLE t(a, b AS (json_array(a)), c);
INSERT INTO t VALUES (0, 0);
UPDATE t SET a = b RETURNING b;
UPDATE t SET c = a IS DISTINCT FROM 1, a = coalesce(b, json('1')) WHERE c = 0 RETURNING b;
