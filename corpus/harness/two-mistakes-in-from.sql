-- note: False alarms: either table is missing, and both the star and the bare name are ambiguous.
WITH c1 AS (SELECT *) SELECT c FROM main.u UNION SELECT 0 FROM t1;
CREATE VIEW v AS SELECT 0 a;
SELECT * FROM (v JOIN v ON a) a;
