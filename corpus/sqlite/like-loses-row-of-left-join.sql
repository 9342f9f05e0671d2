-- note: SQLite 3.40.1 loses the unmatched row of a LEFT JOIN whose LIKE can use an index.
-- check: result
CREATE TABLE t(a);
CREATE INDEX i ON t(a COLLATE NOCASE);
SELECT * FROM (SELECT 0) LEFT JOIN t ON a LIKE 'cx%';
