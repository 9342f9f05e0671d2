-- In a UTF-16 database, a constant blob that concat() has read as text has another value for the
-- next row, so an index misses rows. concat(x'41') also reads past the blob's end.
-- seen in: 3.55.0
-- should give: ok
-- gives: missing from index i
PRAGMA encoding = 'UTF-16';
CREATE TABLE t(a);
INSERT INTO t VALUES (0), (0);
CREATE INDEX i ON t(concat(x'61', a));
PRAGMA integrity_check;
