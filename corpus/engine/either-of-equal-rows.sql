-- note: A false alarm: two rows are equal under their collation, and the plan decides which one EXCEPT keeps.
CREATE TABLE w(n, word COLLATE NOCASE);
CREATE INDEX by_word ON w(word DESC);
INSERT INTO w VALUES (0, 'ab'), (1, 'AB'), (2, 'Ab');
SELECT word, 0 FROM w EXCEPT SELECT * FROM w;
