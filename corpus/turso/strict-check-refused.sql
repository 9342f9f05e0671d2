-- note: In Turso 0.8.3, a CHECK of a STRICT table may not compare two types.
-- check: error
CREATE TABLE t(a BLOB CHECK (a < 0)) STRICT;
