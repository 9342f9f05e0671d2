-- note: A false alarm: a LIMIT that is no integer fails only if its subquery is run.
CREATE TABLE t(a);
SELECT CASE WHEN (0, 0) IN (SELECT * FROM t x, t LIMIT NULL) THEN 0 END <> NULL;
