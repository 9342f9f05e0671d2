-- note: The error lacked "after rename" for a TEMP table.
CREATE TEMP TABLE t(a);
CREATE TRIGGER g UPDATE ON t BEGIN INSERT INTO gone VALUES (0); END;
ALTER TABLE t RENAME TO u;
