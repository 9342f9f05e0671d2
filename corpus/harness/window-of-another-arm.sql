-- note: each arm lacks a window, and one of the two is defined in the other arm
PRAGMA journal_mode = wal;
WITH c0 AS(SELECT 0),c1 AS (SELECT lag(0)OVER w1 FROM c0 UNION SELECT lag(0)OVER x WINDOW w1 AS())SELECT *FROM c1;
