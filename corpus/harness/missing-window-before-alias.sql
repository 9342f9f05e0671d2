-- note: A false alarm: the alias after a missing window was taken for its definition.
CREATE TABLE t(c);
WITH c0 AS (SELECT 0), c1 AS (SELECT sum(0) OVER w1 AS a FROM c0) SELECT * FROM c1 JOIN t FULL JOIN t JOIN t USING (c);
