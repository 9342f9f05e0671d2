-- note: This error spells the parent's name as it was written.
CREATE TABLE t(a REFERENCES "two ""words"""(a, b));
CREATE TABLE t(a REFERENCES [two words](a, b));
