-- note: SQLite copies such a table whole, though * has a value too many.
CREATE TABLE t(b INTEGER PRIMARY KEY, a INT AS (b / b));
CREATE TABLE u(b INTEGER PRIMARY KEY, a INT AS (b / b));
INSERT INTO u SELECT * FROM t;
