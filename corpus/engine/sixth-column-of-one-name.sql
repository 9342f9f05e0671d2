-- note: USING hides no column that SQLite would have numbered at random.
CREATE TABLE t(a PRIMARY KEY) WITHOUT ROWID;
CREATE VIEW w(a) AS SELECT 0;
CREATE VIEW v1 AS SELECT 0;
SELECT * FROM v1 JOIN (t NATURAL JOIN ((t JOIN t y, w u) JOIN w v, w JOIN w x2) JOIN w USING (a));
