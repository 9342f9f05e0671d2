-- JSON functions in indexes, constraints, defaults and views.
CREATE TABLE doc(id INTEGER PRIMARY KEY, body CHECK (json_valid(body, 5)), tags DEFAULT (json_array()));
CREATE UNIQUE INDEX by_name ON doc(body ->> 'name');
CREATE INDEX by_size ON doc(json_extract(body, '$.size')) WHERE json_type(body, '$.size') = 'integer';
CREATE VIEW sized AS SELECT id, json_extract(body, '$.size') AS size, body -> 'name' AS name FROM doc;
INSERT INTO doc(body) VALUES ('{"name": "a", "size": 1}'), (jsonb('{name: "b", size: 2.5}'));
INSERT INTO doc(body) VALUES ('{name: "c"}');
INSERT INTO doc(body) VALUES ('{"name": "\u0061"}');
INSERT INTO doc(body) VALUES ('{"name": "a", "more": {"x": null}}')
    ON CONFLICT (body ->> 'name') DO UPDATE SET body = json_patch(body, excluded.body);
UPDATE doc SET body = jsonb_set(body, '$.size', body ->> 'size' * 2), tags = json_insert(tags, '$[#]', id);
UPDATE doc SET tags = json(tags || iif(id = 2, ',', ''));
SELECT * FROM doc;
SELECT * FROM sized WHERE size = 2;
SELECT id FROM doc INDEXED BY by_name WHERE body ->> 'name' = 'b';
ALTER TABLE doc RENAME body TO content;
DELETE FROM doc WHERE content ->> '$.size' > 2 RETURNING json(content);
SELECT '{"a": 1}' ->> '$."a\q"';
SELECT json_object('a');
SELECT json_object(1, 2);
SELECT json_object('a', x'ff', 1, 2);
SELECT jsonb_set('{}', '$.a');
SELECT json_array(x'ff');
SELECT json_valid('1', 16);
SELECT json_set(), json_remove(), json_extract('x');
SELECT json();
SELECT jsonb_type('1');
SELECT json_group_object(1);
SELECT json_group_object(DISTINCT 1, 2);
