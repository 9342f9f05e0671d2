-- note: Two foreign keys of one table have no matching key. SQLite and the engine name different ones, and both are right.
PRAGMA foreign_keys = 1;
CREATE TABLE t(a);
CREATE TABLE u(a UNIQUE REFERENCES t, b REFERENCES u DEFERRABLE INITIALLY DEFERRED);
INSERT INTO u(b) VALUES (0) ON CONFLICT DO UPDATE SET b = 0;
