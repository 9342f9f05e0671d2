-- note: A missing name is reported before an aggregate that stands in the wrong place.
CREATE TABLE t(a);
SELECT * FROM t JOIN t AS u ON (SELECT count(u.a)) ORDER BY missing;
