-- note: SQLite reads `x AND 0 IS NULL` as 0, without looking up the names in x.
CREATE TABLE t(a);
UPDATE t SET a = c AND 0 IS NULL;
