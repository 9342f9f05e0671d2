-- note: In Turso 0.8.3, a condition may not be count(*).
-- check: error
SELECT count() HAVING count(*);
