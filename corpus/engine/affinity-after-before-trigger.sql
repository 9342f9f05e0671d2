-- note: A BEFORE trigger doesn't make an INSERT apply its column's affinity twice.
CREATE TABLE t(a INTEGER);
CREATE TRIGGER q INSERT ON t BEGIN SELECT 0; END;
INSERT INTO t VALUES ('-9223372036854775809');
SELECT typeof(a) FROM t;
