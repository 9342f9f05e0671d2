-- note: A column that a FULL JOIN merges is named as the query spells it.
CREATE TABLE t(a);
SELECT A FROM t FULL JOIN t AS u USING (a);
