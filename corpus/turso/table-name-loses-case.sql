-- note: In Turso 0.8.3, sqlite_schema has a table's name in lower case.
-- check: schema
CREATE TABLE T2(a);
