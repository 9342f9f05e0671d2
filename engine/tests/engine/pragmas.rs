//! A pragma is obeyed or refused. Only one that no engine knows does nothing.

use shakedown_engine::{Database, FunctionFlags, Value, ValueRef};

use crate::library::{column, connect};
use crate::pair::{Pair, ask_engine, ask_sqlite};

#[test]
fn each_of_sqlites_pragmas_is_answered_or_refused() {
    let pair = Pair::new("CREATE TABLE t(a)");
    let names = ask_sqlite(&pair.sqlite, "PRAGMA pragma_list", &[]).unwrap();
    assert!(names.len() > 60);
    for name in names {
        let sql = format!("PRAGMA {}", String::from_utf8_lossy(&name.as_ref().to_text()));
        let expected = pair.sqlite.prepare(&sql).unwrap().column_count();
        match pair.engine.prepare(&sql) {
            Ok(statement) => {
                assert!(expected == 0 || !statement.column_names().is_empty(), "{sql}")
            }
            Err(error) => assert!(error.message().starts_with("not supported: "), "{sql}: {error}"),
        }
    }
}

#[test]
fn a_request_for_what_the_engine_lacks_is_refused_by_name() {
    let connection = connect("");
    let requests = "key = 'secret'; hexkey = '00'; rekey = ''; textkey = 'a'; cipher = aegis256; \
        cipher_page_size = 1024; kdf_iter = 1; activate_extensions = 'see-1'; \
        capture_data_changes_conn('full'); journal_mode = mvcc; secure_delete = ON; \
        secure_delete = FAST; locking_mode = EXCLUSIVE; max_page_count = 100; \
        journal_size_limit = 0; hard_heap_limit = 5000000000; soft_heap_limit = 1; \
        default_cache_size = 10; temp_store_directory = '/tmp'; count_changes = 1; \
        full_column_names = yes; short_column_names = OFF; empty_result_callbacks = ON; \
        legacy_alter_table = ON; vdbe_trace = ON; Require_Where = ON";
    for request in requests.split("; ") {
        let message = ask_engine(&connection, &format!("PRAGMA {request}"), &[]).unwrap_err();
        let name = request.split([' ', '(']).next().unwrap().to_lowercase();
        assert!(message.starts_with(&format!("not supported: PRAGMA {name}")), "{message}");
    }
    connection.execute_batch("PRAGMA writable_schema = ON").unwrap();
    let refusal = ask_engine(&connection, "DELETE FROM sqlite_master", &[]);
    assert_eq!(refusal.unwrap_err(), "not supported: writing to sqlite_schema");
}

#[test]
fn a_request_that_the_engine_meets_reads_back_as_in_sqlite() {
    let mut pair = Pair::new("PRAGMA cache_size = 100; CREATE TABLE t(a)");
    let requests = "secure_delete = 0; max_page_count = 0; \
        journal_size_limit = -1; count_changes = OFF; short_column_names = ON; \
        ignore_check_constraints = 0; temp_store = MEMORY; temp_store = 1; temp_store = DEFAULT; \
        mmap_size = 4096; threads = 4; threads = 99; analysis_limit = 400; cache_spill = 500; \
        cache_spill = OFF; cell_size_check = ON; fullfsync = 1; checkpoint_fullfsync = 1; \
        read_uncommitted = 1; synchronous = EXTRA; synchronous = 2; automatic_index = OFF; \
        trusted_schema = OFF; optimize; shrink_memory; incremental_vacuum(5); wal_checkpoint; \
        vdbe_trace = OFF; no_such_pragma = 1";
    for request in requests.split("; ") {
        pair.compare(&format!("PRAGMA {request}"), &[]);
        pair.compare(&format!("PRAGMA {}", request.split([' ', '(']).next().unwrap()), &[]);
    }
    assert_eq!(
        column(&pair.engine, "PRAGMA locking_mode = NORMAL"),
        Ok(vec![String::from("normal")])
    );
    pair.assert_agreement();
}

#[test]
fn a_journal_mode_that_promises_nothing_is_declined() {
    let folder = tempfile::tempdir().unwrap();
    let connection = Database::open(folder.path().join("new.db")).unwrap().connect().unwrap();
    for (request, answer) in
        [("OFF", "wal"), ("PERSIST", "persist"), ("MEMORY", "persist"), ("OFF", "persist")]
    {
        let sql = format!("PRAGMA journal_mode = {request}");
        assert_eq!(column(&connection, &sql), Ok(vec![String::from(answer)]));
    }
}

#[test]
fn without_automatic_indexes_no_table_is_hashed() {
    let connection = connect("CREATE TABLE a(x); CREATE TABLE b(x)");
    let scans = || {
        let plan =
            ask_engine(&connection, "EXPLAIN QUERY PLAN SELECT * FROM a JOIN b USING (x)", &[]);
        plan.unwrap().iter().filter(|value| value.as_ref().to_text().starts_with(b"SCAN")).count()
    };
    assert_eq!(scans(), 1);
    connection.execute_batch("PRAGMA automatic_index = OFF").unwrap();
    assert_eq!(scans(), 2);
}

#[test]
fn an_untrusted_schema_calls_none_of_the_embedders_functions() {
    let connection = connect("");
    let function = |_: &[ValueRef<'_>]| Ok(1);
    connection.create_scalar_function("own", Some(0), FunctionFlags::DETERMINISTIC, function);
    let schema = "CREATE VIEW v AS SELECT own(); CREATE TABLE checked(a CHECK (own()));
        CREATE TABLE filled(a DEFAULT (own())); CREATE TABLE watched(a);
        CREATE TRIGGER r AFTER INSERT ON watched BEGIN SELECT own(); END";
    connection.execute_batch(schema).unwrap();
    for sql in [
        "SELECT * FROM v",
        "INSERT INTO checked VALUES (1)",
        "INSERT INTO filled DEFAULT VALUES",
        "INSERT INTO watched VALUES (1)",
    ] {
        connection.execute_batch(&format!("PRAGMA trusted_schema = ON; {sql}")).unwrap();
        connection.execute_batch("PRAGMA trusted_schema = OFF").unwrap();
        assert_eq!(ask_engine(&connection, sql, &[]).unwrap_err(), "unsafe use of own()");
    }
    assert_eq!(ask_engine(&connection, "SELECT own()", &[]), Ok(vec![Value::Integer(1)]));
}
