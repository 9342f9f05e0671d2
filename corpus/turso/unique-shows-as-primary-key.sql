-- note: In Turso 0.8.3, index_list takes a UNIQUE on the rowid's alias for the primary key.
-- check: schema
CREATE TABLE t(a INTEGER PRIMARY KEY, UNIQUE (a));
PRAGMA index_list(t);
