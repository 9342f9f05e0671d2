-- note: DEFERRABLE belongs to the last foreign key before it, in whichever column.
PRAGMA foreign_keys = ON;
CREATE TABLE t(c PRIMARY KEY);
CREATE TABLE u(a REFERENCES t, b DEFERRABLE INITIALLY DEFERRED);
BEGIN;
INSERT INTO u VALUES (0, 0);
