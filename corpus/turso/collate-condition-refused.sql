-- note: In Turso 0.8.3, a condition may not be a COLLATE.
-- check: error
CREATE TABLE t(a);
SELECT 0 FROM t WHERE a COLLATE NOCASE;
