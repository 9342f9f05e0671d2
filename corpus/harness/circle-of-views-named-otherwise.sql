-- note: Each view of a circle may be blamed for it, and the circle for a query that lacks a table too.
CREATE VIEW v AS SELECT 0 FROM w UNION SELECT b FROM v;
CREATE VIEW w AS SELECT * FROM v;
SELECT 0 FROM w;
CREATE VIEW x AS SELECT * FROM y UNION SELECT a FROM missing;
CREATE VIEW y AS SELECT * FROM x;
WITH c AS (SELECT 0) SELECT * FROM x;
