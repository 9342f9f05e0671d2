-- note: An unread common table is requoted from its last term back, as far as it makes sense.
CREATE VIEW a AS WITH c AS (SELECT "a b" UNION SELECT b) VALUES (0);
CREATE VIEW b AS WITH c AS (SELECT "a b", b UNION SELECT "c", 1) VALUES (0);
CREATE VIEW c AS WITH c AS (SELECT "a b" UNION SELECT "x" UNION SELECT b UNION SELECT "y") VALUES ("z");
CREATE TABLE t(a);
ALTER TABLE t RENAME a TO z;
SELECT sql FROM sqlite_schema;
