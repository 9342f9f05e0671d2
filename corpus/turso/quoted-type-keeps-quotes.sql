-- note: In Turso 0.8.3, table_info shows a quoted type with its quotes.
-- check: schema
CREATE TABLE t(a `TEXT`);
PRAGMA table_info(t);
