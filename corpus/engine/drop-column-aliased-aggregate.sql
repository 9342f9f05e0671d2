-- note: DROP COLUMN is refused if it leaves an aggregate of an aliased aggregate in a view that another reads.
CREATE TABLE t(a, b);
CREATE VIEW v AS SELECT sum(b) a FROM t HAVING CASE WHEN group_concat(a) THEN 0 END;
CREATE VIEW v1 AS SELECT * FROM v;
ALTER TABLE t DROP a;
