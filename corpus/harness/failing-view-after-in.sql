-- note: A false alarm: the other side of OR may spare the view, whose column fails.
CREATE TABLE t(a);
CREATE VIEW v AS SELECT 0, unistr('\');
SELECT iif((0, 0) IN v OR 0 = 0, sum(a)) FROM t;
