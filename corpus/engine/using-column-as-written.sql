-- note: A column that a FULL JOIN merges is named as the query spells it.
CREATE TABLE t(a);
SELECT A, "a" FROM t FULL JOIN t AS u USING (a);
SELECT A FROM (SELECT coalesce(a, 0) AS a FROM t);
