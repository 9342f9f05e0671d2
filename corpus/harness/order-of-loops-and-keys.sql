-- note: False alarms: the few orders that the reference was given all agreed by chance.
CREATE TABLE t(a);
INSERT INTO t VALUES (0), (1), (1);
SELECT w.a FROM t JOIN t v, t w ON w.a = v.a LIMIT 1 OFFSET 1;
CREATE TABLE k(a, c, d, b UNIQUE, PRIMARY KEY (a DESC, c)) WITHOUT ROWID;
INSERT INTO k(a, c) VALUES (2, ''), ('', 1), (2, 2), ('', 0);
SELECT 2 IN (SELECT c FROM k LIMIT 1);
