-- note: In Turso 0.8.3, a scalar subquery or EXISTS may not be a compound.
-- check: error
SELECT (SELECT 0 UNION SELECT 0);
