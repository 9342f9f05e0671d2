-- An index on "b" holds that text while there is no such column. ADD COLUMN makes it an index on
-- the column, and doesn't build it again. It takes a build that accepts text in double quotes, as
-- the library does by default.
-- seen in: 3.40.1 3.55.0
-- should give: ok
-- gives: missing from index i
CREATE TABLE t(a);
INSERT INTO t VALUES (0);
CREATE INDEX i ON t("b");
ALTER TABLE t ADD b;
PRAGMA integrity_check;
