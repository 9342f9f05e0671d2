-- A table is rebuilt outside a transaction, so a crash can leave the work half done:
--
--     shakedown sweep examples/migration.sql
--
-- With BEGIN before the migration's statements and COMMIT after them, the sweep passes.

CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT, email TEXT);
INSERT INTO users (name, email) VALUES
    ('Ada', 'Ada@example.com'), ('Bo', 'bo@example.com'), ('Cy', 'CY@example.com');

-- @migration
CREATE TABLE new_users (id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT NOT NULL UNIQUE);
INSERT INTO new_users SELECT id, name, lower(email) FROM users;
DROP TABLE users;
ALTER TABLE new_users RENAME TO users;
PRAGMA user_version = 2;

-- @invariant every user is still there
SELECT found FROM (SELECT count(*) AS found FROM users) WHERE found <> 3;
