-- note: Each statement has two mistakes, and the reference names the other.
CREATE TABLE t(b);
CREATE TABLE t(b DEFAULT -(1));
SELECT 1 FROM (SELECT count(b) AS a FROM t WHERE a) JOIN t ON t.a;
