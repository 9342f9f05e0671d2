-- A WITHOUT ROWID table is no wider than an index on all its columns, so `SELECT *` reads the table.
CREATE TABLE t(b, a UNIQUE, PRIMARY KEY (b)) WITHOUT ROWID;
INSERT INTO t VALUES (2, 0), (1, NULL), (0, 1);
CREATE TABLE u(b, a, PRIMARY KEY (b)) WITHOUT ROWID;
INSERT INTO u SELECT * FROM t;
CREATE UNIQUE INDEX i ON u(a);
INSERT INTO u SELECT * FROM t;
