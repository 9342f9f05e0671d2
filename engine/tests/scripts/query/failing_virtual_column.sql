-- A row for which a column fails can be mended.
CREATE TABLE risky(a);
INSERT INTO risky VALUES (-9223372036854775808), (-9223372036854775808);
ALTER TABLE risky ADD b AS (abs(a));
SELECT b FROM risky;
DELETE FROM risky WHERE rowid = 1;
UPDATE risky SET a = -1;
SELECT * FROM risky;
