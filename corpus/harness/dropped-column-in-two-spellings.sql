-- note: A false alarm: the error may name the column as either part of the index spells it.
CREATE TABLE t(a, B);
CREATE INDEX i ON t(if(B, A)) WHERE b;
ALTER TABLE t DROP b;
