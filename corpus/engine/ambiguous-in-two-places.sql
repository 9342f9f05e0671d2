-- note: A name that is ambiguous in USING may be reported where a nested join shows it.
CREATE TABLE t(b);
SELECT * FROM t JOIN (t JOIN t) JOIN t USING (b) RIGHT JOIN t;
