-- note: The wrong mistake was named where the aggregate is in the window or the FILTER.
CREATE TABLE t(a);
SELECT rank() OVER w FROM t GROUP BY 1 WINDOW w AS (ORDER BY max(a));
SELECT count(*) FILTER (WHERE max(a)) OVER () FROM t GROUP BY 1;
SELECT rank() OVER () + rank() OVER (PARTITION BY min(a)) FROM t GROUP BY 1;
