-- note: In Turso 0.8.3, a view keeps the old name of a renamed table.
-- check: schema
CREATE TABLE t(a);
CREATE VIEW v AS SELECT * FROM t;
ALTER TABLE t RENAME TO e;
SELECT a FROM v;
