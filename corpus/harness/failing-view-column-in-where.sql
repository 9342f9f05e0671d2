-- note: A write's WHERE may test a view's constant column before it finds that there is no row.
CREATE TABLE t(b NOT NULL);
CREATE VIEW v AS SELECT unistr('\') a FROM t WHERE b ISNULL;
CREATE TRIGGER q INSTEAD OF UPDATE ON v BEGIN SELECT 0; END;
UPDATE v SET a = a WHERE a;
