-- note: A false alarm: SQLite evaluates this constant though no row is written.
CREATE TABLE t(a);
INSERT INTO t SELECT * FROM t RETURNING unistr('\') COLLATE RTRIM;
