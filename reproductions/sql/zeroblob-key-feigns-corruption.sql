-- An upsert that sets a long indexed value to zeroblob() reports a sound file as malformed.
-- seen in: 3.40.1
-- should give: error: UNIQUE constraint failed: u.b
-- gives: error: database disk image is malformed
PRAGMA page_size = 512;
CREATE TABLE t(a);
CREATE TABLE u(b UNIQUE);
INSERT INTO t VALUES (0), (0), (0), (0);
INSERT INTO u SELECT hex(zeroblob(243)) FROM t LIMIT 4 ON CONFLICT DO UPDATE SET b = zeroblob(length(b));
