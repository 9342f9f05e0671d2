-- note: SQLite works out a constant behind COLLATE beforehand, though the query has no row to need it.
CREATE TABLE t(a);
SELECT json_array_insert(a, json_pretty(x'') COLLATE NOCASE) FROM t;
