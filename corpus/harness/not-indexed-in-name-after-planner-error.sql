-- note: A false alarm: the reference got past its planner's error without NOT INDEXED, which is part of a column's name.
CREATE TABLE t(b, a);
CREATE INDEX i ON t(b) WHERE (a, b) = (a, a);
SELECT (SELECT 0 FROM t NOT INDEXED), (SELECT 0 FROM t WHERE (a, b) = (a, a));
