-- note: IN takes its collation from the left, also with a list of one.
SELECT 'Ab' IN ('aB' COLLATE NOCASE), 'Ab' COLLATE NOCASE IN ('aB');
