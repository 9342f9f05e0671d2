-- note: SQLite 3.40.1 takes a sound index for corrupt when an upsert gives a key that overflows the value zeroblob().
-- check: error
PRAGMA page_size = 512;
CREATE TABLE t(a);
CREATE TABLE u(b UNIQUE);
INSERT INTO t VALUES (0), (0), (0), (0);
INSERT INTO u SELECT hex(zeroblob(243)) FROM t LIMIT 4 ON CONFLICT DO UPDATE SET b = zeroblob(length(b));
