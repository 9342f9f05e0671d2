-- note: A column that two joins in parentheses merge was shown twice.
CREATE TABLE t(a);
CREATE TABLE u(b);
SELECT * FROM u JOIN (u z JOIN t JOIN u v USING (b) JOIN u w USING (b));
