-- A key of GROUP BY is taken for a column's number when the query is rewritten for its window.
-- seen in: 3.40.1 3.55.0
-- should give: 1|1
-- gives: error: aggregate functions are not allowed in the GROUP BY clause
SELECT count(), rank() OVER () GROUP BY likely(1);
