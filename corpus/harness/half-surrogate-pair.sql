-- note: A blob that is cast to UTF-16 text may hold half of a surrogate pair, and any garbage may come of it.
PRAGMA encoding = UTF16le;
SELECT CAST(x'610000d862006300' AS TEXT), CAST(x'00dc6200' AS TEXT);
