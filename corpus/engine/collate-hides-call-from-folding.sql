-- note: A false conjunction is folded though it has a call, if that is under COLLATE.
SELECT rtrim(v) COLLATE nocase AND 0;
SELECT (rtrim(v) COLLATE nocase) IN ();
