CREATE TABLE a(k INTEGER PRIMARY KEY, x);
CREATE TABLE b(k TEXT COLLATE NOCASE, y);
CREATE TABLE c(k REAL, z);
CREATE TABLE d(k, y, PRIMARY KEY (k, y)) WITHOUT ROWID;
CREATE TABLE none(k, w);
INSERT INTO a VALUES (1, 'a1'), (2, 'a2'), (4, 'a4');
INSERT INTO b VALUES (1, 'b1'), ('K', 'b2'), (3, 'b3'), (NULL, 'b4');
INSERT INTO c VALUES (2, 'c1'), (3, 'c2'), ('k', 'c3');
INSERT INTO d VALUES (2, 'd1'), (3, 'b3'), (5, 'd3');
-- A merged column is one column, however deep the parentheses.
SELECT * FROM a FULL JOIN (b FULL JOIN (c FULL JOIN d USING (k)) USING (k)) USING (k);
SELECT * FROM a LEFT JOIN (b RIGHT JOIN (c LEFT JOIN d USING (k)) USING (k)) USING (k);
SELECT k, a.k, b.k, c.k, d.k FROM a RIGHT JOIN (b LEFT JOIN (c FULL JOIN d USING (k)) USING (k)) USING (k);
SELECT * FROM a NATURAL FULL JOIN (b NATURAL FULL JOIN d);
SELECT * FROM a JOIN (b JOIN c USING (k) FULL JOIN d USING (k)) ON a.k < 3;
SELECT k FROM a FULL JOIN (b FULL JOIN c USING (k)) USING (k) WHERE k = '3';
SELECT k, typeof(k) FROM c FULL JOIN d USING (k) WHERE k > '2';
-- An alias names the whole, and hides none of the tables inside.
SELECT j.k, j.z, b.y, c.* FROM a FULL JOIN (b FULL JOIN c USING (k)) AS j ON j.k = a.k;
SELECT j."k:1", j."k:2" FROM a, (b JOIN c USING (k)) AS j;
SELECT j.* FROM a, (b JOIN c USING (k)) AS j;
-- Rowids show through one pair of parentheses.
SELECT b.rowid, c.oid FROM a JOIN (b JOIN c USING (k));
SELECT rowid FROM d JOIN (b JOIN d AS e ON 1) ON 1;
SELECT rowid FROM d, (b, c);
SELECT c.rowid FROM a, (b, (c, d));
-- What stays ambiguous.
SELECT k FROM a JOIN (b JOIN c ON b.k = c.k) ON 1;
SELECT k FROM a RIGHT JOIN (b JOIN c ON 1) USING (k);
SELECT x FROM a, (b JOIN c USING (k) JOIN d ON 1);
SELECT x FROM a, (b, b);
SELECT * FROM a, b RIGHT JOIN c USING (k);
SELECT x FROM a, (b JOIN c ON a.k);
-- An empty table ends a join at once, wherever it stands.
CREATE TABLE hundred AS WITH n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT 100) SELECT i FROM n;
SELECT count(*) FROM hundred, hundred, hundred, hundred, hundred, hundred, none;
SELECT count(*) FROM hundred p CROSS JOIN hundred, hundred, hundred, hundred, hundred CROSS JOIN none ON none.rowid = p.i;
SELECT count(*) FROM a CROSS JOIN b LEFT JOIN none ON 1;
SELECT x, (SELECT count(*) FROM b CROSS JOIN (SELECT DISTINCT z FROM c WHERE c.k = a.k)) FROM a;
-- WHERE may make an outer join a simpler one, and IS may be what rows are matched by.
SELECT * FROM a FULL JOIN b ON a.k = b.k RIGHT JOIN c ON c.k >= a.k WHERE a.k > 1;
SELECT * FROM a JOIN d ON a.k < d.k FULL JOIN c ON c.k = d.k WHERE x <> 'a2';
SELECT * FROM b FULL JOIN b AS again ON b.k IS again.k;
SELECT * FROM b JOIN b AS again ON b.k IS again.k;
