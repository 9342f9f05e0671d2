-- note: Either missing column of a TEMP view may be named.
-- check: error
-- seed: 55006340
PRAGMA journal_mode = wal;
CREATE TEMP VIEW v AS SELECT x UNION SELECT c;
SELECT * FROM v;
