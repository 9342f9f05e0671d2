-- note: A JSON function anywhere in a query kept the reference from shuffling its first window's rows.
CREATE TABLE t(a);
CREATE TABLE u(b);
INSERT INTO t VALUES (0);
INSERT INTO u VALUES (1), (0);
CREATE VIEW v AS SELECT * FROM u;
SELECT nth_value(a, 1) OVER (), total(0) OVER (ORDER BY json_group_object(0, 0)) FROM v LEFT JOIN (u JOIN t) ON v.b GROUP BY a ORDER BY 1;
