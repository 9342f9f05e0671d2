-- note: 3.55.0 gives -0.0 for the stored 0, when it reads the row through the index.
CREATE TABLE t(a INT);
CREATE INDEX i ON t(a) WHERE a IS -0.0;
INSERT INTO t VALUES (0);
