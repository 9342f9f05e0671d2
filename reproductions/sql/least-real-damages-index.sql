-- Text that reads as -2^63 is stored as a real, and was an integer when the generated column was
-- computed.
-- seen in: 3.55.0
-- should give: ok
-- gives: missing from index
CREATE TABLE t(a INTEGER, b TEXT AS (a) UNIQUE);
INSERT INTO t VALUES ('-9223372036854775809');
PRAGMA integrity_check;
