//! Files in UTF-16, whose text has another order and other bytes than the engine's own.

use shakedown_engine::Database;

use crate::pair::Pair;

/// The order of these differs between UTF-8 and either byte order of UTF-16.
const FILL: &str = "
    CREATE TABLE t(word TEXT PRIMARY KEY, folded COLLATE NOCASE, padded COLLATE RTRIM, bytes);
    CREATE INDEX folded ON t(folded, word DESC);
    CREATE INDEX as_blob ON t(CAST(word AS BLOB));
    CREATE INDEX late ON t(padded) WHERE word > 'z';
    WITH
        letter(c) AS (VALUES (''), ('7'), ('Z'), ('z'), ('ü'), ('ÿ'), ('Ā'), ('Ł'), ('Ａ'), ('𝄞')),
        words(w) AS (SELECT DISTINCT a.c || b.c || c.c FROM letter a, letter b, letter c)
    INSERT INTO t SELECT w, w, w || ' ', CAST(w AS BLOB) FROM words;
    CREATE TABLE keyed(word, size, PRIMARY KEY (word DESC)) WITHOUT ROWID;
    CREATE INDEX size ON keyed(size);
    INSERT INTO keyed SELECT word, length(word) FROM t;
    CREATE TABLE halves(word PRIMARY KEY, n) WITHOUT ROWID;
    INSERT INTO halves VALUES (CAST(x'd8d8' AS TEXT), 1), (CAST(x'd9d9' AS TEXT), 2), ('\u{fffd}', 3);";

const QUERIES: &[&str] = &[
    "PRAGMA integrity_check",
    "SELECT word FROM t ORDER BY word",
    "SELECT word FROM t ORDER BY +word DESC",
    "SELECT word FROM t ORDER BY folded, word DESC",
    "SELECT word FROM t ORDER BY padded",
    "SELECT word FROM keyed WHERE size = 2 ORDER BY word",
    "SELECT word FROM t WHERE word IN ('Zü', 'Ł', '𝄞', 'Ａz', 'ÿ') ORDER BY word",
    "SELECT count(*) FROM keyed WHERE word IN (SELECT word FROM t WHERE length(word) = 2)",
    "SELECT count(*) FROM t WHERE word > 'ü' AND word <= 'Ａ'",
    "SELECT count(*) FROM t WHERE +word BETWEEN 'Ā' AND 'Z'",
    "SELECT count(*) FROM keyed WHERE (word, size) < ('Ł', 2)",
    "SELECT count(*) FROM t INDEXED BY late WHERE word > 'z' AND padded < 'Ł'",
    "SELECT count(*) FROM t JOIN keyed USING (word)",
    "SELECT count(*) FROM halves a CROSS JOIN halves b USING (word)",
    "SELECT min(word), max(word), max(+word), max(folded), max('Ā', 'z'), 'Ā' < 'z' FROM t",
    "SELECT substr(word, 1, 1), count(*) FROM t GROUP BY 1",
    "SELECT 'Ā' UNION SELECT 'z' UNION SELECT '𝄞' UNION SELECT 'Ａ'",
    "SELECT group_concat(word ORDER BY word) FROM t WHERE length(word) = 1",
    "SELECT hex(word), octet_length(word), length(word), CAST(word AS BLOB) FROM t ORDER BY rowid",
    "SELECT CAST(bytes AS TEXT), bytes || 'x', upper(bytes), unicode(bytes) FROM t ORDER BY rowid",
    "SELECT length(bytes), hex(bytes), quote(bytes), substr(bytes, 3) FROM t ORDER BY rowid",
    "SELECT bytes + 1, -bytes, NOT bytes, CAST(bytes AS INT), abs(bytes) FROM t ORDER BY rowid",
    "SELECT instr(bytes, 'z'), instr(bytes, CAST('z' AS BLOB)), bytes LIKE 'z%' FROM t ORDER BY rowid",
    "SELECT word FROM t WHERE CAST(word AS BLOB) = CAST('Łz' AS BLOB)",
    "SELECT CAST(12 AS BLOB), hex(12), octet_length(1.5), total(bytes) FROM t",
    "SELECT jsonb_array(word), json_object(word, 1) -> '$', json_valid(bytes) FROM t ORDER BY rowid",
    "SELECT json(CAST(json_quote(word) AS BLOB)), jsonb_object(word, 1) ->> bytes FROM t WHERE word > '' ORDER BY rowid",
    "SELECT json_group_object(bytes, json_array(word) ORDER BY rowid) FROM t",
    "SELECT key, hex(value), json FROM json_each(CAST('{Ł: \"𝄞\"}' AS BLOB))",
    "SELECT json_array(CAST(json('[1]') AS TEXT)), name FROM pragma_table_info(CAST('t' AS BLOB))",
];

#[test]
fn text_compares_and_converts_as_in_sqlite() {
    for encoding in ["UTF-16le", "UTF-16be"] {
        let folder = tempfile::tempdir().unwrap();
        let [ours, theirs] = ["ours.db", "theirs.db"].map(|name| folder.path().join(name));
        let mut pair = Pair::new("");
        pair.sqlite = rusqlite::Connection::open(&theirs).unwrap();
        let settings = "PRAGMA synchronous = OFF; PRAGMA page_size = 512";
        pair.sqlite
            .execute_batch(&format!("{settings}; PRAGMA encoding = '{encoding}'; {FILL}"))
            .unwrap();
        std::fs::copy(&theirs, &ours).unwrap();
        pair.engine = Database::open(&ours).unwrap().connect().unwrap();
        QUERIES.iter().for_each(|sql| pair.compare(sql, &[]));
        pair.assert_agreement();
    }
}
