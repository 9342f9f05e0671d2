-- The encoding can be chosen until the first table is made.
PRAGMA encoding = 'latin1';
PRAGMA encoding = 'UTF-16le';
PRAGMA encoding;
PRAGMA user_version = 1;
PRAGMA encoding = utf16be;
PRAGMA encoding;
SELECT hex('aü'), CAST(x'00610062' AS TEXT);
CREATE TABLE wörter(wort TEXT PRIMARY KEY, klein COLLATE nocase, zahl INT, roh BLOB DEFAULT 'ß');
PRAGMA encoding = 'UTF-8';
PRAGMA encoding = 'latin1';
PRAGMA encoding;
CREATE INDEX klein ON wörter(klein DESC, hex(wort));
INSERT INTO wörter(wort, klein, zahl)
VALUES ('z', 'Ü', '12'), ('Ā', 'a', '1e2'), ('𝄞', 'B', 'x'), ('Ａ', '', ''), (12.5, 1, 2);
INSERT INTO wörter(wort) VALUES ('Ā');
INSERT INTO wörter(wort, klein) VALUES (printf('%.3000c', 'é'), char(55296)), (x'61', x'6200');
UPDATE wörter SET klein = klein || 'ÿ', roh = CAST(wort AS BLOB) WHERE wort > 'y';
ALTER TABLE wörter ADD COLUMN neu DEFAULT 'ñ';
ALTER TABLE wörter ADD COLUMN bytes TEXT DEFAULT (CAST('ñ' AS BLOB));
ALTER TABLE wörter RENAME klein TO größe;
ALTER TABLE wörter DROP COLUMN zahl;
SELECT *, typeof(wort), octet_length(wort), hex(größe) FROM wörter ORDER BY wort;
CREATE TABLE kopie(wort PRIMARY KEY, n) WITHOUT ROWID;
INSERT INTO kopie SELECT wort, length(wort) FROM wörter;
DELETE FROM kopie WHERE wort = '𝄞';
REINDEX;
VACUUM;
.reopen
PRAGMA encoding;
SELECT * FROM kopie ORDER BY wort DESC;
