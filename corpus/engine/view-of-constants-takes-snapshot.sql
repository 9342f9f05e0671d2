-- A view's definition is part of the snapshot, so a query takes one even if the view reads no table.
CREATE VIEW v AS SELECT 0;
BEGIN;
SELECT * FROM v;
