-- Beside a window function, GROUP BY 1 is refused if the first column is an integer constant.
-- seen in: 3.40.1 3.55.0
-- should give: 0|0
-- gives: error: 1st GROUP BY term out of range - should be between 1 and 1
SELECT 0, max(0) OVER () GROUP BY 1;
