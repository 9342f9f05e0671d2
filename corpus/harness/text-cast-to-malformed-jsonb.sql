-- note: Text may look like JSONB only once it is cast to a blob.
CREATE TABLE t(a);
INSERT INTO t VALUES ('f#49#59');
SELECT jsonb_object('', CAST(a AS BLOB)) FROM t;
SELECT jsonb_object('', CAST('f#49#59' AS BLOB));
