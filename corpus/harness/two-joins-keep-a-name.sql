-- note: A false alarm: either join is a reason not to rename the column.
CREATE TABLE t(k, b);
CREATE VIEW v AS SELECT * FROM t NATURAL JOIN t x UNION SELECT c, 0 FROM (SELECT u.b c FROM t JOIN t u USING (k));
ALTER TABLE t RENAME k TO a;
