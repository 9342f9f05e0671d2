-- note: A CREATE TABLE AS that needn't evaluate a failing expression makes its table.
-- check: schema
-- seed: 55039341
PRAGMA journal_mode = wal;
CREATE TABLE t(a);
CREATE TABLE u(b, UNIQUE (b));
CREATE TABLE v AS SELECT * FROM t RIGHT JOIN jsonb_tree('') RIGHT JOIN u WHERE a IS 0 ORDER BY b;
SELECT count(*) FROM sqlite_schema WHERE name = 'v';
DROP TABLE v;
