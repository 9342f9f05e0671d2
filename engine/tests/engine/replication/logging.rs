//! What is logged, and that a replica comes to the same rows.

use std::path::Path;

use shakedown_engine::replication::{Replica, Source};
use shakedown_engine::{Database, FunctionFlags, Value, params, split_statement};

use super::{FORMATS, Twins, content, values};

/// The scripts that test writes against SQLite, replicated a statement at a time.
#[test]
fn every_kind_of_write_replicates_in_every_format() {
    let scripts = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scripts");
    let files = ["write", "schema"].map(|folder| scripts.join(folder).read_dir().unwrap());
    let mut count = 0;
    for file in files.into_iter().flatten() {
        let script = std::fs::read_to_string(file.unwrap().path()).unwrap();
        for (format, capture) in FORMATS.into_iter().zip(["rowid-only", "full", "off"]) {
            let setup = format!("PRAGMA unstable_capture_data_changes_conn('{capture}')");
            let (mut twins, mut rest) = (Twins::new(format, &setup), &*script);
            while let Some((sql, after)) = split_statement(rest) {
                // Those that fill big tables would make every comparison slow.
                if !sql.contains("WITH RECURSIVE") {
                    twins.connection.execute_batch(sql).ok();
                    count += follow(&mut twins, sql);
                }
                rest = after;
            }
        }
    }
    assert!(count > 1000, "only {count} transactions");
}

/// Applies what is pending, and starts over after a warning.
fn follow(twins: &mut Twins, sql: &str) -> usize {
    let entries = twins.pending();
    for entry in &entries {
        if entry.statements().unwrap().iter().any(|statement| statement.warned) {
            twins.replica.resynchronise(&twins.source.snapshot().unwrap()).unwrap();
        }
        twins.replica.apply(entry).unwrap_or_else(|error| panic!("{sql}: {error}"));
        twins.assert_equal(sql);
    }
    entries.len()
}

#[test]
fn the_format_decides_between_text_and_rows() {
    let script = "CREATE TABLE t(a);
        INSERT INTO t VALUES (1.5), (2.5);
        CREATE TABLE safe AS SELECT 1 AS one;
        INSERT INTO t SELECT sum(one) FROM safe;
        DELETE FROM safe";
    assert_eq!(Twins::new("statement", "").replicate(script), [true; 5]);
    assert_eq!(Twins::new("row", "").replicate(script), [true, false, false, false, false]);
    let mut twins = Twins::new("mixed", "");
    assert_eq!(twins.replicate(script), [true; 5]);
    let script = "INSERT INTO t SELECT sum(a) FROM t;
        UPDATE t SET a = randomblob(8);
        CREATE TABLE noise AS SELECT random() AS n FROM t";
    assert_eq!(twins.replicate(script), [false; 3]);
    assert!(twins.connection.warnings().is_empty());
}

#[test]
fn rows_that_were_kept_just_in_case_make_way_for_the_text() {
    let setup = "CREATE TABLE t(a, b); CREATE TABLE one(n); INSERT INTO one VALUES (1);
        WITH RECURSIVE c(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM c WHERE i < 200)
        INSERT INTO t SELECT i, zeroblob(1000) FROM c";
    let mut twins = Twins::new("mixed", setup);
    let entries = twins.write("UPDATE t SET a = a + (SELECT sum(n) FROM one)");
    assert!(entries[0].as_bytes().len() < 400);
    assert_eq!(twins.replicate("UPDATE one SET n = 0.5"), [true, true]);
    assert_eq!(twins.replicate("UPDATE t SET a = a + (SELECT sum(n) FROM one)"), [false]);
}

#[test]
fn text_carries_its_circumstances() {
    let setup = "CREATE TABLE t(a, at DEFAULT CURRENT_TIMESTAMP);
        INSERT INTO t(rowid) VALUES (9223372036854775807);
        CREATE TABLE parent(id INTEGER PRIMARY KEY); INSERT INTO parent VALUES (1), (2), (77);
        CREATE TABLE child(id REFERENCES parent ON DELETE CASCADE);
        INSERT INTO child VALUES (1), (2);
        CREATE TABLE chain(n);
        CREATE TRIGGER grow AFTER INSERT ON chain WHEN new.n < 3
        BEGIN INSERT INTO chain VALUES (new.n + 1); END";
    let mut twins = Twins::new("mixed", setup);
    let sql = "INSERT INTO t(a) VALUES (last_insert_rowid()), (?), (?), (?), (julianday('now'))";
    twins.connection.execute(sql, params![1.0, "te\0xt", Value::Blob(vec![255])]).unwrap();
    let script = "DELETE FROM parent WHERE id = 1; INSERT INTO chain VALUES (0);
        PRAGMA foreign_keys = on; PRAGMA recursive_triggers = on; PRAGMA case_sensitive_like = on;
        DELETE FROM parent WHERE id = 2; INSERT INTO chain VALUES (0);
        INSERT INTO t(a) VALUES ('a' LIKE 'A');
        BEGIN; PRAGMA defer_foreign_keys = on; INSERT INTO child VALUES (5);
        PRAGMA binlog_format = row; INSERT INTO parent VALUES (5); COMMIT";
    assert_eq!(twins.replicate(script), [true, true, true, true, true, true, true, false]);
    assert_eq!(values(twins.replica.connection(), "PRAGMA foreign_keys"), [0.into()]);
}

#[test]
fn only_what_stays_is_logged() {
    for format in FORMATS {
        let mut twins = Twins::new(format, "CREATE TABLE t(a UNIQUE); CREATE TABLE empty(a)");
        let idle = "UPDATE t SET a = random(); DELETE FROM empty; DROP TABLE IF EXISTS missing;
            REINDEX; PRAGMA user_version = 0; PRAGMA binlog = on; BEGIN IMMEDIATE; COMMIT;
            BEGIN; INSERT INTO t VALUES (0); ROLLBACK;
            SAVEPOINT s; INSERT INTO t VALUES (0); ROLLBACK TO s; RELEASE s";
        assert_eq!(twins.write(idle), []);
        let connection = &twins.connection;
        connection.execute_batch("BEGIN; INSERT INTO t VALUES (1); SAVEPOINT s").unwrap();
        connection.execute_batch("DROP TABLE t; ROLLBACK TO s").unwrap();
        connection.execute_batch("INSERT INTO t VALUES (zeroblob(99999)), (1)").unwrap_err();
        connection.execute_batch("INSERT OR FAIL INTO t VALUES (2), (1), (3)").unwrap_err();
        assert_eq!(twins.pending(), []);
        assert_eq!(twins.replicate("COMMIT").len(), 2);
        assert_eq!(values(twins.replica.connection(), "SELECT sum(a) FROM t"), [3.into()]);
    }
}

#[test]
fn counters_and_header_fields_replicate() {
    for format in FORMATS {
        let mut twins = Twins::new(format, "CREATE TABLE t(id INTEGER PRIMARY KEY AUTOINCREMENT)");
        assert_eq!(twins.replicate("INSERT INTO t SELECT 1 WHERE 0").len(), 1);
        twins.replicate("INSERT INTO t VALUES (9); DELETE FROM t; PRAGMA user_version = -4");
        twins.replicate("UPDATE sqlite_sequence SET seq = 40; INSERT INTO t VALUES (NULL)");
        twins.replicate("PRAGMA application_id = 7; ALTER TABLE t RENAME TO u");
        assert_eq!((twins.connection.changes(), twins.connection.last_insert_rowid()), (1, 41));
    }
}

#[test]
fn change_logs_are_made_widened_and_filled_on_the_replica() {
    for format in FORMATS {
        let mut twins = Twins::new(format, "CREATE TABLE t(a); PRAGMA foreign_keys = on");
        let capture = |mode| format!("PRAGMA unstable_capture_data_changes_conn('{mode}')");
        twins.replicate(&format!("{}; INSERT INTO t VALUES (1)", capture("rowid-only")));
        twins.replicate(&format!("{}; UPDATE t SET a = 2", capture("full")));
        twins
            .replicate("CREATE TABLE copy AS SELECT count(*) FROM turso_cdc; DROP TABLE turso_cdc");
        twins.replicate("CREATE TABLE child(id REFERENCES turso_cdc ON DELETE CASCADE)");
        twins.replicate("INSERT INTO child VALUES (1); DROP TABLE turso_cdc");
        twins.replicate("INSERT INTO t VALUES (3); ALTER TABLE turso_cdc RENAME TO old");
        twins.replicate("DELETE FROM t");
        let count = "SELECT count(*) FROM turso_cdc WHERE table_name = 't'";
        assert_eq!(values(twins.replica.connection(), count), [2.into()]);
    }
}

#[test]
fn a_warning_needs_a_statement_that_stays_in_the_log() {
    let setup = "PRAGMA foreign_keys = on; CREATE TABLE parent(id INTEGER PRIMARY KEY);
        CREATE TABLE t(a, id REFERENCES parent DEFERRABLE INITIALLY DEFERRED)";
    let mut twins = Twins::new("statement", setup);
    twins.connection.execute_batch("INSERT INTO t VALUES (random(), 1)").unwrap_err();
    assert!(twins.connection.warnings().is_empty());
    let entries = twins.write("INSERT INTO t VALUES (random(), NULL)");
    assert_eq!(twins.connection.warnings().len(), 1);
    assert!(entries[0].statements().unwrap()[0].warned);
    twins.replica.catch_up(&mut twins.source).unwrap();
    assert_eq!(twins.replica.differences(&mut twins.source).unwrap(), ["t"]);
}

#[test]
fn a_replica_goes_on_once_it_has_the_registered_function() {
    let mut twins = Twins::new("mixed", "CREATE TABLE t(a)");
    let register = |connection: &shakedown_engine::Connection| {
        connection
            .create_scalar_function("seven", Some(0), FunctionFlags::DETERMINISTIC, |_| Ok(7));
    };
    register(&twins.connection);
    twins.write("INSERT INTO t VALUES (seven())");
    let error = twins.replica.catch_up(&mut twins.source).unwrap_err();
    assert!(error.message().contains("no such function: seven"), "{error}");
    register(twins.replica.connection());
    assert_eq!(twins.replicate(""), [true]);
}

#[test]
fn the_setting_is_stored_and_sqlite_finds_both_files_sound() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["source.db", "replica.db"].map(|name| folder.path().join(name));
    let setup = "CREATE TABLE t(a TEXT UNIQUE, b REAL); CREATE INDEX i ON t(lower(a)) WHERE b > 0;
        CREATE TABLE w(k COLLATE NOCASE PRIMARY KEY DESC, v) WITHOUT ROWID;
        CREATE TABLE g(a, b AS (a + 1)); CREATE INDEX gb ON g(b); INSERT INTO g VALUES (1);
        CREATE VIRTUAL TABLE words USING fts5(word); INSERT INTO words VALUES ('hello');
        CREATE VIEW v AS SELECT * FROM t; INSERT INTO w VALUES ('a', 1), ('B', 2);
        CREATE TRIGGER copy AFTER INSERT ON t BEGIN REPLACE INTO w VALUES (new.a, new.b); END;
        INSERT INTO t VALUES ('x', 1); ALTER TABLE t ADD COLUMN c DEFAULT 5; ANALYZE";
    rusqlite::Connection::open(&paths[0]).unwrap().execute_batch(setup).unwrap();
    for sql in ["PRAGMA binlog = on", "INSERT INTO t VALUES (hex(randomblob(40000)), 2, 3)"] {
        let [database, copy] = paths.each_ref().map(|path| Database::open(path).unwrap());
        database.connect().unwrap().execute_batch(sql).unwrap();
        let mut source = Source::new(&database).unwrap();
        let mut replica = Replica::new(copy.connect().unwrap());
        replica.catch_up(&mut source).unwrap();
        assert_eq!(replica.differences(&mut source).unwrap(), [""; 0]);
    }
    for path in &paths {
        let sqlite = rusqlite::Connection::open(path).unwrap();
        let ask = |sql| sqlite.query_row(sql, [], |row| row.get::<_, String>(0)).unwrap();
        assert_eq!(ask("PRAGMA integrity_check"), "ok");
        assert_eq!(ask("SELECT word || (SELECT count(*) FROM w) FROM words('hello')"), "hello4");
        sqlite.execute_batch("VACUUM").unwrap();
    }
}

#[test]
fn switching_the_log_is_part_of_a_transaction() {
    let mut twins = Twins::new("mixed", "CREATE TABLE t(a)");
    let other = twins.database.connect().unwrap();
    other.execute_batch("BEGIN; PRAGMA binlog = off; INSERT INTO t VALUES (0); ROLLBACK").unwrap();
    other.execute_batch("INSERT INTO t VALUES (1)").unwrap();
    assert_eq!(twins.replicate(""), [true]);
    let before = content(&other);
    other.execute_batch("PRAGMA binlog = off").unwrap();
    assert_eq!(values(&twins.connection, "PRAGMA binlog"), [0.into()]);
    assert_eq!(values(&other, "SELECT name FROM sqlite_schema"), ["t".into()]);
    assert_eq!(content(&other), before);
}

#[test]
fn statistics_reach_a_replica_as_rows() {
    for format in FORMATS {
        let mut twins = Twins::new(format, "CREATE TABLE t(a UNIQUE); INSERT INTO t VALUES (1)");
        twins.replicate("ANALYZE");
        twins.replicate("INSERT INTO t VALUES (2), (3); ANALYZE t");
        let statistics =
            crate::library::column(twins.replica.connection(), "SELECT stat FROM sqlite_stat1");
        assert_eq!(statistics, Ok(vec![String::from("3 1")]));
    }
}
