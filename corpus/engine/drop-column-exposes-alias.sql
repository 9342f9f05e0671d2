-- note: Without its column, the view would group by the alias of an aggregate.
CREATE TABLE t(a, b);
CREATE VIEW v AS SELECT max(b) a FROM t GROUP BY a;
ALTER TABLE t DROP a;
