-- note: A view's window was left to name the alias of its own call.
CREATE TABLE t(a, b);
CREATE VIEW v AS SELECT total(1) OVER w b FROM t WINDOW w AS (ORDER BY b);
ALTER TABLE t DROP b;
