-- note: The reference's ANALYZE makes sqlite_stat4 if the target's does.
CREATE TABLE u(a);
CREATE TEMP TABLE t(a);
ANALYZE t;
ANALYZE u;
SELECT type, name, sql FROM sqlite_temp_schema;
SELECT type, name, sql FROM sqlite_schema;
