-- note: A VIRTUAL column's type is checked as it is worked out.
CREATE TABLE t(a TEXT, b INTEGER AS (a)) STRICT;
INSERT INTO t VALUES (0);
INSERT INTO t(rowid, a) VALUES (1, '');
