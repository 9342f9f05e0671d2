-- note: The error named an alias as its use spells it.
CREATE TABLE t(b, a);
CREATE VIEW v AS SELECT count() OVER w B FROM t WINDOW w AS (PARTITION BY b);
ALTER TABLE t DROP b;
