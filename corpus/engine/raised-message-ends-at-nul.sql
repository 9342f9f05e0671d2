-- note: The message of RAISE ends at its first NUL.
CREATE TABLE t(a);
CREATE TRIGGER r BEFORE INSERT ON t BEGIN SELECT RAISE(ABORT, new.a); END;
INSERT INTO t VALUES ('a' || char(0) || 'b');
