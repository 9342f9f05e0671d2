-- The recursive table may stand beside a RIGHT JOIN.
CREATE TABLE edge(parent, child);
INSERT INTO edge VALUES (1, 2), (2, 3);
WITH walk(n) AS (VALUES (1) UNION SELECT child FROM walk RIGHT JOIN edge ON parent = n) SELECT n FROM walk;
