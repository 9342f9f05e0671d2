-- note: What WHERE says of a left join's right side doesn't carry over into its ON.
CREATE TABLE t(a);
INSERT INTO t VALUES (0);
SELECT * FROM t x LEFT JOIN t y ON y.a = x.a WHERE y.a IS NULL;
