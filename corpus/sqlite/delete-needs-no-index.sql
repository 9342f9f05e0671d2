-- note: A false alarm: a DELETE of all rows makes no plan, but the reference's hook made it need one.
CREATE TABLE t(a);
CREATE INDEX i ON t(a) WHERE 0;
DELETE FROM t INDEXED BY i;
