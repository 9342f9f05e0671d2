-- note: False alarm: the second term of the row need not be evaluated.
SELECT (1, jsonb_array_insert(0, '$', 0), 0) = (0, 0, 0);
SELECT (1, 0) = (0, 0);
