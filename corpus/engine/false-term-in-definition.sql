-- note: `x AND 0` is 0 in a trigger or an index too, whatever x names. Only ALTER TABLE looks into it.
CREATE TABLE t(a, b);
CREATE TRIGGER q UPDATE ON t BEGIN UPDATE t SET a = missing AND 0; END;
UPDATE t SET b = 0;
DROP TRIGGER q;
CREATE INDEX i1 ON t(CASE WHEN b THEN 0 END) WHERE a AND 0;
ALTER TABLE t RENAME a TO e;
CREATE INDEX i0 ON t(e);
ALTER TABLE t DROP e;
