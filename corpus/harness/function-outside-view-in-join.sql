-- note: The loop over a table-valued function may be the outer one.
CREATE VIEW v AS SELECT 0 FROM json_tree('{"a":null,"a":[null,0]}') GROUP BY value;
SELECT string_agg(key, 0) FROM v JOIN json_tree('[false,{"b":"x","a":"y"},1.5]');
SELECT 0;
