-- note: A false alarm: nothing says which databases a pragma takes a snapshot of.
ATTACH ':memory:' AS aux;
BEGIN;
SELECT * FROM pragma_index_xinfo;
DETACH aux;
