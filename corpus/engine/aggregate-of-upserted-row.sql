-- note: SQLite reports this misplaced aggregate as a row of the wrong width.
CREATE TABLE t(c PRIMARY KEY, a, b);
INSERT INTO t(a) VALUES (0) ON CONFLICT DO UPDATE SET (a, b) = (SELECT sum(a), 0);
