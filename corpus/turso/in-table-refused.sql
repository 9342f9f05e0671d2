-- note: In Turso 0.8.3, IN may not name a table.
-- check: error
CREATE TABLE t(a);
SELECT * FROM t WHERE a IN t;
