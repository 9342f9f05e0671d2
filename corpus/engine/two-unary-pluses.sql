-- note: `++b` was another expression than `+b`, so an upsert took the wrong index.
CREATE TABLE t(a, b);
CREATE UNIQUE INDEX i ON t(+b) WHERE a = 1;
CREATE UNIQUE INDEX j ON t(++b);
INSERT INTO t VALUES (0, 0), (0, 0) ON CONFLICT(+b) WHERE a = 1 DO NOTHING;
