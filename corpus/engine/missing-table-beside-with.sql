-- note: Beside a WITH, the engine named another of two missing tables than SQLite does.
CREATE VIEW v AS SELECT a FROM t;
WITH w AS (SELECT 0) SELECT a FROM v UNION ALL SELECT a FROM t;
