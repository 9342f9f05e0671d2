-- For the unmatched rows of a RIGHT JOIN, json_each reads its JSONB from a register that a sorted
-- aggregate overwrites. An array of two elements gives three rows.
-- seen in: 3.55.0
-- should give: 2|
-- gives: 3|
CREATE TABLE t(a);
SELECT count(*), group_concat(a ORDER BY 0, 0, upper('x')) FROM t RIGHT JOIN json_each(jsonb_array(a, 1));
