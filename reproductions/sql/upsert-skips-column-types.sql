-- In an upsert on the rowid, `excluded` has its values as they were written, without their
-- columns' affinity.
-- seen in: 3.40.1
-- should give: integer
-- gives: text
CREATE TABLE t(a INTEGER PRIMARY KEY, b INT, c);
INSERT INTO t(a, b) VALUES (0, 0), (0, '2') ON CONFLICT DO UPDATE SET c = excluded.b;
SELECT typeof(c) FROM t;
