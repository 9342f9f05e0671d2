-- note: Each term of a WHERE must be valid, even beside FALSE.
CREATE TABLE t(a, b);
SELECT b FROM t WHERE FALSE AND a IN t;
