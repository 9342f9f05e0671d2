-- note: No conflict target matches a constant in an index.
CREATE TABLE t(a, b);
CREATE UNIQUE INDEX i ON t(b IN ());
INSERT INTO t VALUES (0, 0) ON CONFLICT(b IN ()) DO NOTHING;
