-- A join in parentheses is one table to the USING around it.
CREATE TABLE a(k);
CREATE TABLE b(k);
CREATE TABLE c(k);
INSERT INTO a VALUES (1), (2);
INSERT INTO b VALUES (2);
INSERT INTO c VALUES (2), (3);
SELECT k, c.k FROM a JOIN (a AS again LEFT JOIN (b RIGHT JOIN c USING (k)) USING (k)) USING (k);
UPDATE a SET k = 0 FROM b JOIN c ON c.k = a.k;
