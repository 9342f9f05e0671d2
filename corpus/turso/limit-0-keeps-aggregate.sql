-- note: In Turso 0.8.3, an aggregate gives its row under LIMIT 0.
-- check: result
CREATE TABLE t(a);
SELECT total(a) FROM t LIMIT 0;
