-- An UPDATE of another column turns the real -2^63 into an integer in the row, and leaves the real
-- in its index.
-- seen in: 3.55.0
-- should give: 1
-- gives: 0
CREATE TABLE t(a INT, b);
CREATE INDEX i ON t(a);
INSERT INTO t(a) VALUES ('-9223372036854775809');
UPDATE t SET b = 0;
SELECT (SELECT typeof(a) FROM t NOT INDEXED) = (SELECT typeof(a) FROM t INDEXED BY i);
