-- note: In Turso 0.8.3, table_info doesn't show the key of a STRICT table as NOT NULL.
-- check: schema
CREATE TABLE t(a TEXT, PRIMARY KEY (a)) STRICT;
PRAGMA table_info(t);
