-- note: The alias of an aggregate is refused anywhere in a GROUP BY key.
CREATE TABLE t(c, d);
CREATE VIEW v(a, b) AS SELECT * FROM t;
CREATE VIEW w AS SELECT a FROM v;
SELECT count() b FROM w GROUP BY CASE WHEN a THEN b END;
