-- note: ALTER TABLE refuses a schema with a view whose USING is ambiguous beside a RIGHT JOIN.
CREATE TABLE t(a, b);
CREATE VIEW v AS SELECT 1 FROM t AS x, t AS y RIGHT JOIN t AS z USING (a);
ALTER TABLE t RENAME b TO c;
