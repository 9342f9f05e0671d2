-- This text is stored as a real, which becomes an integer when an UPDATE writes the row again.
CREATE TABLE t(a INT, b);
INSERT INTO t VALUES ('-9223372036854775808.0', 1);
SELECT a, typeof(a) FROM t;
UPDATE t SET b = 2;
SELECT a, typeof(a) FROM t;
