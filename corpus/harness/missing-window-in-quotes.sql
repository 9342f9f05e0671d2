-- note: A false alarm: of two missing windows, the engine names the one in brackets.
WITH c0 AS (SELECT 0), c1 AS (SELECT count() OVER [a] FROM c0 UNION SELECT count() OVER w1) SELECT 0 FROM c1;
