-- note: After DROP COLUMN, an inner GROUP BY would name an aggregate by its alias.
CREATE TABLE t(a, b);
CREATE TRIGGER g0 UPDATE ON t BEGIN SELECT (SELECT avg(a) b FROM t GROUP BY b); END;
ALTER TABLE t DROP b;
