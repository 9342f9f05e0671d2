-- Children are found through the second column of an index whose first has few values.
PRAGMA foreign_keys = ON;
CREATE TABLE parent(id INTEGER PRIMARY KEY);
CREATE TABLE child(kind, parent INTEGER REFERENCES parent ON DELETE CASCADE ON UPDATE SET NULL, n);
CREATE INDEX by_kind ON child(kind DESC, parent DESC, n);
INSERT INTO parent VALUES (1), (2), (3), (4), (5), (6), (7);
WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 200)
INSERT INTO child SELECT nullif(n % 3, 0), 1 + n % 7, n FROM s;
ANALYZE;
DELETE FROM parent WHERE id IN (1, 4, 7);
UPDATE parent SET id = 9 WHERE id = 2;
SELECT kind, parent, count(*), sum(n) FROM child GROUP BY 1, 2 ORDER BY 1, 2;
