-- note: BETWEEN works out every term of its row, even if the first one decides.
SELECT (1, unistr('\')) BETWEEN (0, 0) AND (0, 0);
SELECT (1, 0) = (0, 0);
