-- note: The index of a left-joined table was taken to spare SQLite the sort in which JSON becomes text.
CREATE TABLE t(a UNIQUE);
SELECT json_group_array(value ORDER BY value) FROM json_each('[[1],[]]') LEFT JOIN t GROUP BY a;
