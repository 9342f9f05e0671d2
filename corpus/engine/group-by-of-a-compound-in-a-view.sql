-- note: ALTER TABLE checks the GROUP BY of each term of a compound with that term, from the last.
CREATE TABLE t(a, b);
CREATE VIEW v AS SELECT count() a FROM t GROUP BY a UNION SELECT 0 FROM t GROUP BY a;
ALTER TABLE t DROP a;
