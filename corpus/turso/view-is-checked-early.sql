-- note: In Turso 0.8.3, CREATE VIEW checks a USING, which SQLite leaves until the view is read.
-- check: error
CREATE VIEW v AS SELECT * FROM t JOIN u USING (id);
