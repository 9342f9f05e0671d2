-- note: In Turso 0.8.3, INSERT OR IGNORE fails on a NULL in the key of a STRICT table.
-- check: error
CREATE TABLE t(a REAL, PRIMARY KEY (a)) STRICT;
INSERT OR IGNORE INTO t VALUES (NULL);
