-- note: 3.55.0 gives 1 for the stored 1.0.
CREATE TABLE t(a, b REAL);
INSERT INTO t VALUES (0, 1) RETURNING CASE WHEN a = 0 THEN b END;
