-- note: The reference's cache gives an edit's bytes for any equal text, a literal's too.
CREATE TABLE t(a);
INSERT INTO t VALUES ('0x0');
SELECT json_replace(a, '$[', 0), jsonb_set('0'), jsonb(0) FROM t;
