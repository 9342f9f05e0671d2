-- An UPDATE that breaks no foreign key is refused, if a row refers to itself and its key is in an
-- index that has an expression.
-- seen in: 3.55.0
-- should give: no rows
-- gives: error: FOREIGN KEY constraint failed
PRAGMA foreign_keys = 1;
CREATE TABLE t(id INTEGER PRIMARY KEY, parent INTEGER REFERENCES t, a);
CREATE INDEX i ON t(parent, a < 0);
INSERT INTO t VALUES (1, 1, 0), (2, 1, 0);
UPDATE t SET id = id;
