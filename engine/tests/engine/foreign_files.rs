//! Schemas that SQLite wrote: with objects that the engine lacks, or damaged on purpose.

use shakedown_engine::{Connection, Database, ErrorCode};
use tempfile::TempDir;

use crate::library::column;

/// Has SQLite run `script`, then `edit` with `sqlite_schema` writable, and opens the file.
fn made_by_sqlite(script: &str, edit: &str) -> (TempDir, Connection) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("foreign.db");
    let sqlite = rusqlite::Connection::open(&path).unwrap();
    let script = format!("PRAGMA synchronous = OFF; {script}; PRAGMA writable_schema = ON; {edit}");
    sqlite.execute_batch(&script).unwrap();
    drop(sqlite);
    let connection = Database::open(&path).unwrap().connect().unwrap();
    (folder, connection)
}

#[test]
fn unsupported_objects_leave_the_rest_working() {
    let (folder, connection) = made_by_sqlite(
        "CREATE TABLE plain(a);
         CREATE VIRTUAL TABLE search USING fts5(body);
         CREATE TABLE derived(a, b AS (a + 1) UNIQUE);
         CREATE TABLE sorted(a); CREATE INDEX by_locale ON sorted(a COLLATE nocase);
         CREATE TABLE documents(a); CREATE INDEX by_key ON documents(soundex(a));
         CREATE VIEW ranked AS SELECT * FROM search;
         CREATE TABLE watched(a);
         CREATE TRIGGER watch AFTER INSERT ON watched BEGIN SELECT * FROM search; END;
         INSERT INTO sorted VALUES ('x'); INSERT INTO documents VALUES ('{}');
         INSERT INTO derived VALUES (1); INSERT INTO search VALUES ('words')",
        "UPDATE sqlite_schema SET sql = replace(sql, 'nocase', 'localized');
         UPDATE sqlite_schema SET sql = replace(sql, 'soundex', 'metaphone')",
    );
    for (sql, name) in [
        ("SELECT * FROM search", "virtual tables"),
        ("DROP TABLE search", "virtual tables"),
        ("INSERT INTO sorted VALUES ('y')", "localized"),
        ("REINDEX sorted", "localized"),
        ("ANALYZE sorted", "localized"),
        ("UPDATE documents SET a = '[]'", "metaphone"),
        ("SELECT * FROM ranked", "virtual tables"),
        ("INSERT INTO watched VALUES (1)", "virtual tables"),
    ] {
        let error = connection.execute(sql, []).unwrap_err();
        assert!(error.message().contains(name), "{sql}: {error}");
    }
    assert_eq!(
        column(&connection, "SELECT a FROM sorted WHERE a = 'x'"),
        Ok(vec![String::from("x")])
    );
    assert_eq!(column(&connection, "SELECT count(*) FROM documents WHERE a > ''"), Ok(vec![1]));
    assert_eq!(column(&connection, "PRAGMA integrity_check"), Ok(vec![String::from("ok")]));
    let work = "INSERT INTO plain VALUES (1); ALTER TABLE plain RENAME a TO b;
                DROP INDEX by_key; DROP INDEX by_locale;
                INSERT INTO sorted VALUES ('y'); DROP TABLE derived";
    connection.execute_batch(work).unwrap();
    drop(connection);

    let sqlite = rusqlite::Connection::open(folder.path().join("foreign.db")).unwrap();
    let verdict = "SELECT * FROM pragma_integrity_check, ranked, search('words')";
    assert_eq!(sqlite.query_row(verdict, [], |row| row.get(0)), Ok(String::from("ok")));
}

#[test]
fn a_malformed_schema_is_an_error_that_names_the_object() {
    for (edit, message) in [
        ("SET sql = 'CREATE TABLE t(' WHERE name = 't'", "(t) - incomplete input"),
        ("SET sql = 'CREATE TABLE other(a)' WHERE name = 't'", "(t)"),
        ("SET sql = 'DROP TABLE t' WHERE name = 'i'", "(i)"),
        (
            "SET sql = 'CREATE INDEX i ON gone(a)' WHERE name = 'i'",
            "(i) - no such table: main.gone",
        ),
        ("SET sql = NULL WHERE name = 'i'", "(i) - orphan index"),
        ("SET rootpage = 999 WHERE name = 'i'", "(i) - invalid rootpage"),
        ("SET rootpage = 2 WHERE name = 'i'", "(i) - invalid rootpage"),
        ("SET rootpage = 'two' WHERE name = 't'", "(t) - invalid rootpage"),
        (
            "SET sql = 'CREATE TABLE t(a UNIQUE)' WHERE name = 't'",
            "(sqlite_autoindex_t_1) - invalid rootpage",
        ),
        ("SET name = NULL", "(?)"),
    ] {
        let edit = format!("UPDATE sqlite_schema {edit}");
        let (_folder, connection) =
            made_by_sqlite("CREATE TABLE t(a); CREATE INDEX i ON t(a)", &edit);
        let error = connection.execute("INSERT INTO t VALUES (1)", []).unwrap_err();
        assert_eq!(error.code(), ErrorCode::Corrupt);
        assert_eq!(error.message(), format!("malformed database schema {message}"));
        assert!(!connection.holds_snapshot());
    }
}

/// Changing a definition under its rows makes each kind of disagreement.
#[test]
fn integrity_check_finds_rows_that_break_their_definition() {
    let script = "CREATE TABLE t(a, b); CREATE INDEX i ON t(a) WHERE 1;
                  INSERT INTO t VALUES ('x', 'X'), ('x', NULL)";
    let (missing, count) = ("row 2 missing from index i", "wrong # of entries in index i");
    let cases: [(&str, &[&str]); 8] = [
        ("TABLE t(a, b NOT NULL)", &["NULL value in t.b"]),
        ("TABLE t(a, b CHECK (b IS NULL))", &["CHECK constraint failed in t"]),
        ("TABLE t(a ANY, b INT) STRICT", &["non-INT value in t.b"]),
        ("UNIQUE INDEX i ON t(a)", &["non-unique entry in index i"]),
        ("INDEX i ON t(b)", &["row 1 missing from index i", missing]),
        ("INDEX i ON t(b COLLATE nocase)", &["row 1 values differ from index i", missing]),
        ("INDEX i ON t(a) WHERE b IS NULL", &[count]),
        ("INDEX i ON t(a)", &["ok"]),
    ];
    for (definition, findings) in cases {
        let name = if definition.starts_with("TABLE") { "t" } else { "i" };
        let edit =
            format!("UPDATE sqlite_schema SET sql = 'CREATE {definition}' WHERE name = '{name}'");
        let (_folder, connection) = made_by_sqlite(script, &edit);
        assert_eq!(column::<String>(&connection, "PRAGMA integrity_check").unwrap(), findings);
        assert_eq!(
            column::<String>(&connection, "PRAGMA integrity_check(1)").unwrap(),
            findings[..1]
        );
    }
}

#[test]
fn integrity_check_finds_a_stale_rowid_and_a_lost_tree() {
    let (_folder, connection) = made_by_sqlite(
        "CREATE TABLE t(id INTEGER PRIMARY KEY, a); CREATE INDEX i ON t(a); INSERT INTO t VALUES (1, 'x');
         CREATE TABLE moved(id INTEGER PRIMARY KEY, a); INSERT INTO moved VALUES (2, 'x')",
        "UPDATE sqlite_schema SET rootpage = 4 WHERE name = 't'; DELETE FROM sqlite_schema WHERE name = 'moved'",
    );
    let findings = column::<String>(&connection, "PRAGMA integrity_check").unwrap();
    assert!(findings[0].starts_with("*** in database main ***\n"), "{findings:?}");
    assert_eq!(findings[1..], ["row 1 missing from index i"]);
    assert_eq!(column::<String>(&connection, "PRAGMA quick_check").unwrap(), findings[..1]);
}

#[test]
fn foreign_keys_of_an_unsupported_table_are_not_passed_over() {
    let (_folder, connection) = made_by_sqlite(
        "CREATE TABLE parent(id INTEGER PRIMARY KEY COLLATE nocase) WITHOUT ROWID;
         CREATE TABLE child(id PRIMARY KEY COLLATE nocase REFERENCES parent) WITHOUT ROWID;
         INSERT INTO parent VALUES (1); INSERT INTO child VALUES (1)",
        "UPDATE sqlite_schema SET sql = replace(sql, 'nocase', 'localized')",
    );
    for sql in ["PRAGMA foreign_key_check", "PRAGMA foreign_keys = ON; DROP TABLE parent"] {
        let error = connection.execute_batch(sql).unwrap_err();
        assert!(error.message().contains("localized"), "{sql}: {error}");
    }
}
