-- note: A view that misuses an aggregate's alias can be described, and not read.
CREATE TABLE t(b);
CREATE VIEW v AS SELECT min(b) a FROM t WHERE a;
PRAGMA table_info(v);
SELECT * FROM v;
