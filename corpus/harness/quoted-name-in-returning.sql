-- note: A false alarm: a name in double quotes was taken for a constant, so the reference lost its real.
CREATE TABLE t("select" REAL);
INSERT INTO t VALUES (0) RETURNING +"select";
INSERT INTO t VALUES(0)RETURNING+"select";
