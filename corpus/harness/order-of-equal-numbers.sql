-- note: A false alarm: no ORDER BY tells 0 from 0.0, so the plan decides which comes first.
CREATE TABLE t(a INTEGER PRIMARY KEY, b);
INSERT INTO t(b) VALUES (''), (0);
SELECT sum(t.b) FROM t v JOIN t ON t.b = v.b GROUP BY v.a ORDER BY 1 DESC;
