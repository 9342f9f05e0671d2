-- note: A false alarm: where the reference fails to plan a query, its columns were named after another form.
CREATE TABLE t(a, b);
CREATE INDEX i ON t(b) WHERE (b, a) = (0, 0);
SELECT DISTINCT y.b, z.b FROM t y JOIN t z WHERE (z.b, z.a) = (0, 0);
