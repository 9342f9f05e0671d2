-- note: A merged column compares as its TEXT side does, but two numbers as numbers. A hashed join took both for text.
CREATE TABLE t(a TEXT);
CREATE VIEW v AS SELECT avg(0) a;
CREATE VIEW w(a, b) AS SELECT 0, 0;
SELECT * FROM t NATURAL FULL JOIN w, v USING (a);
