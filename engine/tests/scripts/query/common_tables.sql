CREATE TABLE edge(parent, child);
INSERT INTO edge VALUES (1, 2), (2, 3), (7, 8);
-- The recursive table may stand on either side of any join.
WITH walk(n) AS (VALUES (1) UNION SELECT child FROM walk RIGHT JOIN edge ON parent = n WHERE n < 9) SELECT n FROM walk;
WITH walk(n) AS (VALUES (1) UNION SELECT child FROM edge FULL JOIN walk ON parent = n) SELECT n FROM walk;
WITH walk(n) AS (VALUES (1) UNION SELECT child FROM edge RIGHT JOIN walk ON parent = n) SELECT n FROM walk;
WITH walk(n) AS (VALUES (1) UNION SELECT n FROM walk WHERE n IN (SELECT n FROM walk)) SELECT n FROM walk;
-- How often a common table runs.
WITH r AS MATERIALIZED (SELECT random() AS v) SELECT count(DISTINCT (SELECT v FROM r WHERE parent)) FROM edge;
WITH r AS NOT MATERIALIZED (SELECT random() AS v) SELECT count(DISTINCT v) FROM (SELECT v FROM r UNION ALL SELECT v FROM r);
WITH was AS MATERIALIZED (SELECT * FROM edge) UPDATE edge SET child = (SELECT sum(child) FROM was WHERE was.parent <= edge.parent);
SELECT * FROM edge;
WITH was(total) AS MATERIALIZED (SELECT sum(child) FROM edge) UPDATE edge SET child = 0 FROM was RETURNING (SELECT total FROM was), (SELECT sum(child) FROM edge);
-- Bare columns follow the `max` that saw the row.
INSERT INTO edge VALUES (5, 50), (3, 30);
SELECT max(child), min(child) FILTER (WHERE parent > 9), parent FROM edge;
SELECT min(child) FILTER (WHERE parent > 9), max(child), parent FROM edge;
