CREATE TABLE t(id INTEGER PRIMARY KEY, v);
CREATE TABLE s(id, w);
CREATE TABLE u(id, z);
CREATE TABLE hidden(rowid, _rowid_, oid);
INSERT INTO t VALUES (1, 'a'), (2, 'b');
INSERT INTO s VALUES (1, 10), (3, 30);
INSERT INTO u VALUES (1, 100), (2, 200);
INSERT INTO hidden VALUES (7, 7, 7), (7, 7, 8);
-- The target's rows are found whatever its names have come to mean.
UPDATE t AS x SET v = w FROM s AS x WHERE w = 10 RETURNING *;
UPDATE hidden SET rowid = z FROM u WHERE oid = id + 6 RETURNING *;
WITH t AS (SELECT 5 AS n) UPDATE t SET v = n FROM t RETURNING *;
UPDATE t SET v = 0 FROM s, t;
-- A join in FROM stands in parentheses.
UPDATE t SET v = coalesce(w, z) FROM s FULL JOIN u USING (id) WHERE t.id = u.id RETURNING *;
UPDATE t SET v = s.rowid + u.rowid FROM s, u WHERE t.id = s.id AND t.id = u.id RETURNING *;
UPDATE t SET v = w FROM s JOIN u ON u.id = t.id;
UPDATE t SET v = 0 FROM s, s;
UPDATE t SET v = 0 FROM s AS x JOIN u AS x USING (id);
UPDATE t SET v = 0 FROM s NATURAL JOIN u JOIN u AS again ON 1;
-- The row being written has no aggregates, and in RETURNING no database.
UPDATE t SET v = (SELECT max(t.id));
UPDATE t SET v = 1 RETURNING (SELECT max(t.id));
UPDATE t SET v = 2 RETURNING main.t.v;
INSERT INTO t VALUES (1, 3) ON CONFLICT ('id') DO NOTHING;
-- A view takes a rowid, and drops it.
CREATE VIEW seen AS SELECT v FROM t;
CREATE TRIGGER added INSTEAD OF INSERT ON seen BEGIN INSERT INTO t(v) VALUES (new.v); END;
CREATE TRIGGER changed INSTEAD OF UPDATE ON seen BEGIN UPDATE t SET v = new.v WHERE v = old.v; END;
INSERT INTO seen(rowid, v) VALUES (50, 'new');
UPDATE seen SET rowid = 9, v = 'newer' WHERE v = 'new';
SELECT * FROM t;
