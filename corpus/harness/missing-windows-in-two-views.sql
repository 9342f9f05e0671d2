-- note: A window that a view lacks wasn't taken for a mistake of the query that reads the view.
CREATE TABLE t(a);
CREATE VIEW v AS SELECT cume_dist() OVER w1;
CREATE VIEW w AS SELECT percent_rank() OVER a FROM t JOIN t ON c IN v;
SELECT * FROM w;
