-- note: An aggregate's result is plain text once it has passed through a window.
SELECT jsonb_group_array(json_group_object(0, 0)) OVER ();
