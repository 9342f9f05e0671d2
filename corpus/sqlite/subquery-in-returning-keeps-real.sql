-- note: A false alarm: the reference was asked in a way that lost the real, which SQLite keeps.
CREATE TABLE t(a REAL);
INSERT INTO t VALUES (0) RETURNING (SELECT t.a FROM t x ORDER BY 1);
