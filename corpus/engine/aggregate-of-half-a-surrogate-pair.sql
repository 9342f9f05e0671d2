-- note: In UTF-16, half of a surrogate pair got through an aggregate, though not through other functions.
PRAGMA encoding = UTF16be;
CREATE TABLE t(a);
INSERT INTO t VALUES (x'dfbf'), (x'0061d800');
SELECT hex(group_concat(a)), hex(max(CAST(a AS TEXT))), hex(json_group_array(CAST(a AS TEXT))) FROM t;
SELECT hex(group_concat(a) OVER (ORDER BY rowid)), hex(min(CAST(a AS TEXT)) OVER ()) FROM t;
