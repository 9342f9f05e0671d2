-- note: A comparison as text tells 0 from 0.0, and was made before they had been taken as one.
CREATE TABLE t(a);
INSERT INTO t VALUES (0), (0.0);
SELECT * FROM (SELECT 0 a UNION SELECT 0.0) WHERE a IS CAST(0 AS TEXT);
SELECT count(*) FROM (SELECT +a AS b FROM t LIMIT 9) GROUP BY b HAVING b IN (SELECT CAST(0 AS TEXT) UNION SELECT CAST(0.0 AS TEXT));
SELECT n FROM (SELECT +a AS b, count(*) OVER (PARTITION BY +a) n FROM t) WHERE b = CAST(0 AS TEXT);
