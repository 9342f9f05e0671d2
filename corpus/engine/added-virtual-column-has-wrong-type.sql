-- note: The type of a VIRTUAL column is a constraint, also as the column is added.
CREATE TABLE t(a INT)STRICT;
INSERT INTO t VALUES (0);
ALTER TABLE t ADD b INTEGER AS (char());
