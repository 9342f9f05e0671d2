-- Where a value stays JSON on its way to the next function, and where it becomes a string.
CREATE TABLE t(id INTEGER PRIMARY KEY, a);
INSERT INTO t VALUES (1, '[1]'), (2, '{"k": [2], "s": "[3]"}');
SELECT json_array(a, json(a), +json(a), json(a) || '', trim(json(a)), json(a) COLLATE NOCASE) FROM t;
SELECT json_array(CAST(json(a) AS TEXT), CAST(CAST(json(a) AS BLOB) AS TEXT), likely(json(a))) FROM t;
SELECT json_array(iif(id = 1, json(a), a), CASE id WHEN 1 THEN a ELSE json(a) END) FROM t;
SELECT json_array(coalesce(a -> 'k', a), nullif(json(a), '[1]'), ifnull(a ->> 'k', json(a))) FROM t;
SELECT json_array(max(json(a), '[1]'), max('[1]', json(a)), min(json(a), '[1]'), min('[1]', json(a))) FROM t;
SELECT json_array(json_extract(a, '$.k'), json_extract(a, '$.s'), a -> 's', a ->> 'k') FROM t;
SELECT subtype(json(a)), subtype(jsonb(a)), subtype(json_pretty(a)), subtype(json(NULL)) FROM t;
SELECT json_quote(json(a)), json_set('{}', '$.x', json(a), '$.y', a), json_object('x', json(a)) FROM t;
SELECT json(a) AS x FROM t WHERE subtype(x) = 74;
-- Subqueries
SELECT json_array(x, +x, y) FROM (SELECT json(a) AS x, coalesce(json(a), 1) AS y FROM t);
SELECT json_group_array(x), json_group_array(json(a)) FROM (SELECT json(a) AS x, a FROM t);
SELECT json_array(x) FROM (SELECT json_group_array(a) AS x FROM t);
SELECT json_array((SELECT json(a) FROM t), (SELECT json_group_array(id) FROM t), json((SELECT a FROM t)));
SELECT json_array(value, x) FROM (SELECT value, +value AS x FROM json_each('[[1], "[2]"]'));
SELECT json_array((SELECT value FROM json_each(a) LIMIT 1), (SELECT value FROM json_each(a) WHERE key = 's')) FROM t;
SELECT json_array((SELECT value)), (SELECT json_array(value)) FROM json_each('["[1]", [1]]');
SELECT json_group_array(value) FROM (SELECT value FROM json_each('[[1], [2]]') ORDER BY -key);
-- Aggregates
SELECT json_object('all', json_group_array(json(a)), 'by id', json_group_object(id, json_extract(a, '$.k'))) FROM t;
SELECT json_group_array(json(a) ORDER BY id DESC), json_group_array(DISTINCT a -> 'none') FROM t;
SELECT json_group_array(value ORDER BY key DESC) FILTER (WHERE key > 0) FROM json_each('[1, [2], "[3]"]');
SELECT id, json_group_array(iif(id = 1, value, a)), json_group_object(key, value) FROM (SELECT t.id, a, key, value FROM t, json_each(a)) GROUP BY id;
SELECT json_group_array(value), json_array(value) IS NULL FROM t, json_each(a) GROUP BY a;
SELECT json_array(value), json_group_array(value -> '$') FROM json_each('[[1], {}]') GROUP BY key;
SELECT json_array(min(json(a)), max(a), max(json_extract(a, '$.k'))) FROM t;
SELECT json_array(min(value), max(value)), json_array(value) IS NULL FROM json_each('[[1], "[2]"]');
SELECT json_group_array(a), json_group_object(a, a), jsonb_group_array(a) FROM t WHERE 0;
SELECT json_array(value) FROM t LEFT JOIN json_each(a, '$.k') ORDER BY t.id;
SELECT json_array(json_group_array(json(a)) OVER w, json_group_object(id, json_extract(a, '$.k')) OVER w) FROM t WINDOW w AS (ORDER BY id DESC ROWS 1 PRECEDING);
SELECT json_array(lag(json(a)) OVER w, max(json(a)) OVER w, first_value(json(a)) OVER w) FROM t WINDOW w AS (ORDER BY id);
-- Stored values have none.
CREATE TABLE log(entry);
CREATE TRIGGER note AFTER INSERT ON t BEGIN INSERT INTO log VALUES (json_object('a', json(new.a))); END;
INSERT INTO t VALUES (3, json_array(3));
SELECT json_array(entry) FROM log;
