-- note: Renaming a column left text in double quotes in TEMP tables and indexes.
CREATE TEMP TABLE t(a CHECK (a <> "x"));
CREATE INDEX i ON t("a b" || a);
CREATE TABLE u(b);
ALTER TABLE u RENAME b TO e;
SELECT sql FROM sqlite_temp_schema;
