-- note: DROP COLUMN may leave the alias of an aggregate inside a longer GROUP BY key.
CREATE TABLE t(a, b);
CREATE VIEW v0 AS SELECT count() a FROM t GROUP BY +a;
ALTER TABLE t DROP a;
