-- note: A conflict target matches its index, though a part of both is always false.
CREATE TABLE t(a, b);
CREATE UNIQUE INDEX i ON t(b) WHERE a OR b AND 0;
INSERT INTO t VALUES (0, 0) ON CONFLICT(b) WHERE a OR b AND 0 DO NOTHING;
