-- A LEFT JOIN loses its unmatched row if a LIKE in its ON clause can use an index.
-- seen in: 3.40.1
-- should give: 0|
-- gives: no rows
CREATE TABLE t(a);
CREATE INDEX i ON t(a COLLATE NOCASE);
SELECT * FROM (SELECT 0) LEFT JOIN t ON a LIKE 'cx%';
