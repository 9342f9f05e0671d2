//! The public API: parameters, typed rows, guards, functions and interrupts.

use std::sync::atomic::{AtomicBool, Ordering};

use shakedown_engine::{
    Connection, Database, Error, ErrorCode, FromSql, FunctionFlags, OptionalRow, Result, Value,
    named_params, params, params_from_iter,
};

pub fn connect(script: &str) -> Connection {
    let connection = Database::open_in_memory().unwrap().connect().unwrap();
    connection.execute_batch(script).unwrap();
    connection
}

/// The first column of every row.
pub fn column<T: FromSql>(connection: &Connection, sql: &str) -> Result<Vec<T>> {
    connection.prepare(sql)?.query_map([], |row| row.get(0))?.collect()
}

#[test]
fn handles_cross_threads() {
    fn shared<T: Send + Sync + Clone>() {}
    fn movable<T: Send>() {}
    shared::<Database>();
    shared::<Error>();
    movable::<Connection>();
}

#[test]
fn every_form_of_parameters_binds() {
    let connection = connect("CREATE TABLE t(a, b)");
    let mut insert = connection.prepare("INSERT INTO t VALUES (:a, :b)").unwrap();
    assert_eq!(insert.execute((1, "one")), Ok(1));
    insert.execute([2.5, f64::NAN]).unwrap();
    insert.execute(params![b"ab", None::<i64>]).unwrap();
    insert.execute(named_params! {":b": true, ":a": String::from("é")}).unwrap();
    insert.execute(params_from_iter(5..7_u64)).unwrap();
    let rows = column::<String>(&connection, "SELECT quote(a) || ' ' || quote(b) FROM t").unwrap();
    assert_eq!(rows, ["1 'one'", "2.5 NULL", "X'6162' NULL", "'é' 1", "5 6"]);

    let code = |result: Result<usize>| result.unwrap_err().code();
    assert_eq!(code(insert.execute([1])), ErrorCode::Range);
    assert_eq!(code(insert.execute([1, 2, 3])), ErrorCode::Range);
    assert_eq!(code(insert.execute([])), ErrorCode::Range);
    assert_eq!(code(insert.execute(named_params! {":c": 1})), ErrorCode::Range);
    assert_eq!(code(insert.execute([u64::MAX, 1])), ErrorCode::Mismatch);
    assert_eq!(insert.bind(0, 1).unwrap_err().code(), ErrorCode::Range);
    assert_eq!(column(&connection, "SELECT count(*) FROM t"), Ok(vec![5]));
}

#[test]
fn rows_convert_only_what_fits() {
    let sql = "SELECT 300 AS Big, 1.5, CAST(x'ff' AS TEXT), NULL";
    let check = |row: &shakedown_engine::Row<'_>| {
        assert_eq!(
            (row.get("BIG"), row.get(0), row.get(3)),
            (Ok(300_u16), Ok(300.0), Ok(None::<i8>))
        );
        assert_eq!(row.get(2), Ok(Value::Text(vec![0xff])));
        let misfits = [
            row.get::<u8>(0).err(),
            row.get::<i64>(1).err(),
            row.get::<String>(2).err(),
            row.get::<bool>(3).err(),
        ];
        assert!(misfits.iter().all(|error| error.as_ref().unwrap().code() == ErrorCode::Mismatch));
        assert_eq!(row.get::<i64>(4).unwrap_err().code(), ErrorCode::Range);
        assert_eq!(row.get::<i64>("small").unwrap_err().code(), ErrorCode::Range);
        Ok(())
    };
    let connection = connect("");
    connection.query_row(sql, [], check).unwrap();
    assert_eq!(connection.query_row("SELECT 1 LIMIT 0", [], |_| Ok(())).optional(), Ok(None));
}

#[test]
fn prepare_takes_one_statement() {
    let connection = connect("CREATE TABLE t(a); INSERT INTO t VALUES (1), (2)");
    assert_eq!(connection.execute(" -- nothing\n;", []), Ok(0));
    assert_eq!(connection.execute("SELECT 1;; /* done */", []), Ok(0));
    assert_eq!(
        connection.execute("DELETE FROM t; SELECT 1", []).unwrap_err().code(),
        ErrorCode::Misuse
    );
    assert_eq!(connection.execute("DELETE FROM t", []), Ok(2));
}

#[test]
fn a_guard_keeps_only_what_it_commits() {
    let mut connection = connect(
        "PRAGMA foreign_keys = ON;
         CREATE TABLE t(id INTEGER PRIMARY KEY, parent REFERENCES t DEFERRABLE INITIALLY DEFERRED)",
    );
    let kept = connection.transaction().unwrap();
    kept.execute("INSERT INTO t VALUES (1, 1)", []).unwrap();
    kept.commit().unwrap();

    let dropped = connection.immediate_transaction().unwrap();
    dropped.execute_batch("INSERT INTO t VALUES (2, 1); CREATE TABLE u(a)").unwrap();
    drop(dropped);

    let refused = connection.transaction().unwrap();
    refused.execute("INSERT INTO t VALUES (3, 99)", []).unwrap();
    assert_eq!(refused.commit().unwrap_err().code(), ErrorCode::Constraint);

    assert!(connection.is_autocommit() && !connection.holds_snapshot());
    assert_eq!(column(&connection, "SELECT id FROM t"), Ok(vec![1]));
    assert_eq!(connection.prepare("SELECT * FROM u").unwrap_err().message(), "no such table: u");
}

#[test]
fn a_registered_function_replaces_the_one_in_a_prepared_statement() {
    let connection = connect("");
    let mut statement = connection.prepare("SELECT abs(-2)").unwrap();
    connection.create_scalar_function("ABS", None, FunctionFlags::NONE, |_| Ok("mine"));
    assert_eq!(statement.query_row([], |row| row.get(0)), Ok(String::from("mine")));
}

#[test]
fn a_function_that_fails_or_panics_undoes_only_its_statement() {
    let connection = connect("CREATE TABLE t(a); BEGIN; INSERT INTO t VALUES (0)");
    connection.create_scalar_function("picky", Some(1), FunctionFlags::NONE, |arguments| {
        match i64::from_sql(arguments[0])? {
            2 => Err(Error::new(ErrorCode::Error, "not 2")),
            3 => std::panic::resume_unwind(Box::new("never 3")),
            other => Ok(other),
        }
    });
    let mut insert = connection.prepare("INSERT INTO t VALUES (picky(1)), (picky(?))").unwrap();
    assert_eq!(insert.execute([2]).unwrap_err().message(), "not 2");
    assert_eq!(insert.execute([3]).unwrap_err().message(), "a registered function panicked");
    connection.execute_batch("COMMIT").unwrap();
    assert_eq!(column(&connection, "SELECT a FROM t"), Ok(vec![0]));
}

#[test]
fn an_index_on_a_function_needs_it_for_writes_only() {
    let database = Database::open_in_memory().unwrap();
    let (with, without) = (database.connect().unwrap(), database.connect().unwrap());
    let double =
        |arguments: &[shakedown_engine::ValueRef<'_>]| Ok(i64::from_sql(arguments[0])? * 2);
    with.create_scalar_function("double", Some(1), FunctionFlags::NONE, double);
    with.execute_batch("CREATE TABLE t(a); INSERT INTO t VALUES (1)").unwrap();
    assert!(with.execute("CREATE INDEX i ON t(double(a))", []).is_err());
    with.create_scalar_function("double", Some(1), FunctionFlags::DETERMINISTIC, double);
    with.execute("CREATE INDEX i ON t(double(a))", []).unwrap();

    assert_eq!(column(&without, "SELECT a FROM t WHERE a = 1"), Ok(vec![1]));
    assert!(
        without.execute("INSERT INTO t VALUES (2)", []).unwrap_err().message().contains("double")
    );
    assert_eq!(column(&with, "PRAGMA integrity_check"), Ok(vec![String::from("ok")]));
}

#[test]
fn an_interrupt_ends_an_endless_write_and_its_transaction() {
    let connection = connect("CREATE TABLE t(a); BEGIN; INSERT INTO t VALUES (0)");
    let handle = connection.interrupt_handle();
    handle.interrupt();
    assert_eq!(
        column(&connection, "SELECT a FROM t"),
        Ok(vec![0]),
        "an idle connection ignores it"
    );

    let done = AtomicBool::new(false);
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)
                   INSERT INTO t SELECT max(i) FROM n";
    let result = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                handle.interrupt();
                std::thread::yield_now();
            }
        });
        let result = connection.execute(endless, []);
        done.store(true, Ordering::Relaxed);
        result
    });
    assert_eq!(result.unwrap_err().code(), ErrorCode::Interrupt);
    assert!(connection.is_autocommit());
    assert_eq!(column(&connection, "SELECT count(*) FROM t"), Ok(vec![0]));
}

#[test]
fn what_is_missing_is_refused_by_name() {
    let connection = connect("CREATE TABLE t(a)");
    for (sql, name) in [
        ("CREATE VIRTUAL TABLE u USING fts5(a)", "virtual tables"),
        ("ATTACH 'other.db' AS other KEY 'secret'", "ATTACH with a KEY"),
        ("ATTACH 'file:other.db?vfs=own' AS other", "vfs=own"),
        ("SELECT * FROM pragma_function_list", "function_list"),
        ("PRAGMA ignore_check_constraints = ON", "ignore_check_constraints"),
    ] {
        let error = connection.execute(sql, []).unwrap_err();
        let message = error.message();
        assert!(message.starts_with("not supported: ") && message.contains(name), "{sql}: {error}");
    }
}

#[test]
fn a_failed_conversion_names_its_column_and_values_print_as_they_read() {
    let connection = Database::open_in_memory().unwrap().connect().unwrap();
    let sql = "SELECT 'é' AS name, CAST(x'ff' AS TEXT)";
    let shown = connection.query_row(sql, [], |row| {
        Ok(format!("{:?} {:?}", row.values(), row.get::<i64>(0).unwrap_err()))
    });
    let error = r#"Error { code: Mismatch, message: "datatype mismatch", cause: "column name: text can't be read as i64" }"#;
    assert_eq!(shown.unwrap(), format!(r#"[Text("é"), Text(b"\xff")] {error}"#));
}
