-- note: The id of a key of several columns has the whole of a text with a NUL in it.
CREATE TABLE t(a, b, PRIMARY KEY (a, b)) WITHOUT ROWID;
PRAGMA unstable_capture_data_changes_conn('id');
INSERT INTO t VALUES (1, 'it''s' || char(0) || 'more');
