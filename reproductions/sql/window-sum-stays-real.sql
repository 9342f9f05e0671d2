-- A sum over a sliding frame stays a real after the last real has left the frame. After an
-- infinity has, total() is NULL.
-- seen in: 3.40.1 3.55.0
-- should give: 0.5, 1
-- gives: 0.5, 1.0
CREATE TABLE t(a);
INSERT INTO t VALUES (0.5), (1);
SELECT sum(a) OVER (ROWS CURRENT ROW) FROM t;
