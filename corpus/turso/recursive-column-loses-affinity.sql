-- note: In Turso 0.8.3, a recursive table's column has no affinity in its own recursive term.
-- check: result
WITH c(a) AS (SELECT CAST(0 AS TEXT) UNION ALL SELECT CAST(a + 1 AS TEXT) FROM c WHERE a < 1) SELECT * FROM c;
