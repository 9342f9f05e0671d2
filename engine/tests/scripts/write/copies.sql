-- INSERT … SELECT * reads its source in the order of rowids, even beside an index that has every column.
CREATE TABLE source(id INTEGER PRIMARY KEY, a UNIQUE);
INSERT INTO source VALUES (1, 'c'), (2, 'b'), (7, 'a');
CREATE TABLE keyed(id INTEGER PRIMARY KEY, a CHECK (a > ''));
INSERT INTO keyed SELECT * FROM source;
SELECT last_insert_rowid();
CREATE TABLE numbered(id, a);
INSERT INTO numbered SELECT * FROM source;
SELECT rowid, * FROM numbered ORDER BY rowid;
CREATE TABLE made AS SELECT * FROM source;
SELECT rowid, * FROM made ORDER BY rowid;
SELECT * FROM source LIMIT 1;

-- An empty table of the same design takes over the rowids, if it has an index.
CREATE TABLE gaps(a, b, UNIQUE (a, b));
INSERT INTO gaps(rowid, a, b) VALUES (3, 'z', 1), (9, 'y', 2);
CREATE TABLE twin(a, b, UNIQUE (a, b));
INSERT INTO twin SELECT * FROM gaps;
SELECT rowid, * FROM twin ORDER BY rowid;
UPDATE gaps SET b = b + 10;
INSERT INTO twin SELECT * FROM gaps;
SELECT rowid, * FROM twin ORDER BY rowid;
CREATE TABLE plain(a, b);
INSERT INTO plain SELECT * FROM gaps;
SELECT rowid, * FROM plain ORDER BY rowid;
