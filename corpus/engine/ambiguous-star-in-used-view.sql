-- note: ALTER TABLE finds this ambiguous `*` only once another view reads it.
CREATE TABLE t(a);
CREATE TABLE s(a);
CREATE VIEW v AS SELECT * FROM t JOIN s USING (a) RIGHT JOIN t y;
ALTER TABLE t RENAME TO u;
CREATE VIEW w AS SELECT * FROM v;
ALTER TABLE u RENAME TO t;
