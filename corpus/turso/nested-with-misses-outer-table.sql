-- note: In Turso 0.8.3, a WITH inside a common table can't see the tables before that one.
-- check: schema
WITH c0 AS (SELECT 0), c1 AS (WITH c2 AS (SELECT * FROM c0) SELECT * FROM c2) SELECT 0 FROM c1;
