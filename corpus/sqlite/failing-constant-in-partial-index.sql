-- note: A false alarm: an audit seeks in the empty index by a constant that fails.
CREATE TABLE t(a);
CREATE INDEX i ON t(a) WHERE a >= abs(-9223372036854775807 - 1);
