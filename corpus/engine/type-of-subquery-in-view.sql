-- note: A view shows the declared type of the column that a scalar subquery reads.
CREATE TABLE t(a VARCHAR(9));
CREATE VIEW v AS SELECT (SELECT * FROM t), (SELECT a FROM t) || '';
PRAGMA table_info(v);
