//! Change data capture with row images: the log, reading it, and rebuilding from it.

use shakedown_engine::capture::{Change, Image, Operation, Transaction};
use shakedown_engine::{Connection, Database, Result, Value};

use super::pair::{ask_engine, ask_sqlite};

const LOG: &str = "turso_cdc";
const TABLE: &str = "CREATE TABLE t(id INTEGER PRIMARY KEY, u UNIQUE)";

fn empty() -> Connection {
    Database::open_in_memory().unwrap().connect().unwrap()
}

/// Runs a script in which `capture(…)` stands for the pragma.
#[track_caller]
fn run(connection: &Connection, script: &str) {
    let script = script.replace("capture(", "PRAGMA unstable_capture_data_changes_conn(");
    connection.execute_batch(&script).unwrap();
}

#[track_caller]
fn after(script: &str) -> Connection {
    let connection = empty();
    run(&connection, script);
    connection
}

/// The one value of each row, as text.
#[track_caller]
fn lines(connection: &Connection, sql: &str) -> Vec<String> {
    let mut statement = connection.prepare(sql).unwrap();
    statement.query_map([], |row| row.get(0)).unwrap().collect::<Result<_>>().unwrap()
}

/// Each record's type, table, id and images.
fn records(connection: &Connection) -> Vec<String> {
    let images = "ifnull(row_before, '-'), ifnull(row_after, '-')";
    let record = format!("printf('%d %s %s %s %s', operation_type, table_name, id, {images})");
    lines(connection, &format!("SELECT {record} FROM {LOG} ORDER BY operation_id"))
}

/// Each record as `id/transaction`.
fn ids(connection: &Connection, log: &str) -> String {
    let record = "operation_id || '/' || ifnull(transaction_id, '-')";
    lines(connection, &format!("SELECT {record} FROM {log} ORDER BY operation_id")).join(" ")
}

fn read(connection: &Connection, after: i64) -> Result<Vec<Transaction>> {
    connection.captured_changes(LOG, after)?.collect()
}

/// The ids of the records that the library reads, by transaction.
fn grouped(connection: &Connection, after: i64) -> Vec<Vec<i64>> {
    let ids = |transaction: &Transaction| transaction.records.iter().map(|it| it.id).collect();
    read(connection, after).unwrap().iter().map(ids).collect()
}

#[test]
fn each_mode_keeps_its_images() {
    let writes = "INSERT INTO t(u) VALUES ('a'); UPDATE t SET u = 2; UPDATE t SET id = 5";
    let [a, b, c] = [r#"{"id":1,"u":"a"}"#, r#"{"id":1,"u":2}"#, r#"{"id":5,"u":2}"#];
    for (mode, [before_a, before_b], [after_a, after_b, after_c]) in
        [("before", [a, b], ["-"; 3]), ("after", ["-"; 2], [a, b, c]), ("full", [a, b], [a, b, c])]
    {
        let connection = after(&format!("{TABLE}; capture('{mode}'); {writes}"));
        let expected = [
            format!("1 t 1 - {after_a}"),
            format!("0 t 1 {before_a} {after_b}"),
            format!("-1 t 1 {before_b} -"),
            format!("1 t 5 - {after_c}"),
        ];
        assert_eq!(records(&connection), expected);
        assert_eq!(lines(&connection, "PRAGMA unstable_capture_data_changes_conn"), [mode]);
    }
}

#[test]
fn an_image_loses_nothing_and_sqlite_reads_it() {
    let sqlite = rusqlite::Connection::open_in_memory().unwrap();
    let connection = after(r#"CREATE TABLE t("a ""b"""); capture('after')"#);
    let reals = [1.0, -0.5, 0.1 + 0.2, 1e300, 5e-324, f64::MAX, f64::INFINITY, f64::NEG_INFINITY];
    let texts = ["", "1", "é😀\"\\\n\t\u{1}\u{8}\u{7f}", "a\0b", r#"{"blob":"00"}"#];
    let plain = [Value::Null, 1.into(), i64::MAX.into(), i64::MIN.into()].into_iter();
    let plain = plain.chain(reals.map(Value::from)).chain(texts.map(Value::from));
    let spelled = [
        (Value::Blob(vec![0, 0xab]), r#"{"blob":"00AB"}"#),
        (Value::Blob(Vec::new()), r#"{"blob":""}"#),
        (Value::Text(vec![b'a', 0xff]), r#"{"text":"61FF"}"#),
    ];
    let cases = plain.map(|it| (it.clone(), it)).chain(spelled.map(|(it, json)| (it, json.into())));
    for (reached, (value, extracted)) in (0..).zip(cases) {
        run(&connection, "DELETE FROM turso_cdc");
        connection.execute("INSERT INTO t VALUES (?)", [&value]).unwrap();
        let json = ask_engine(&connection, "SELECT row_after FROM turso_cdc", &[]).unwrap();
        let members = "SELECT json_valid(?1, 1), key, value FROM json_each(?1)";
        assert_eq!(
            ask_sqlite(&sqlite, members, &json),
            Ok(vec![1.into(), "a \"b\"".into(), extracted])
        );
        let change = &read(&connection, reached).unwrap()[0].records[0].change;
        let Change::Row { after, .. } = change else { panic!("{change:?} is no row") };
        assert_eq!(*after, Some(Image::from_iter([("a \"b\"", value)])));
    }
}

#[test]
fn an_image_holds_the_stored_values_under_the_names_of_its_day() {
    let connection = after(
        "CREATE TABLE w(v REAL, k TEXT PRIMARY KEY) WITHOUT ROWID; capture('after');
         INSERT INTO w VALUES (1, 2);
         ALTER TABLE w ADD COLUMN n DEFAULT 7; ALTER TABLE w RENAME COLUMN v TO x;
         capture('before'); DELETE FROM w",
    );
    let expected = [r#"1 w 2 - {"v":1.0,"k":"2"}"#, r#"-1 w 2 {"x":1.0,"k":"2","n":7} -"#];
    assert_eq!(records(&connection), expected);
}

#[test]
fn a_narrow_log_is_widened_and_keeps_its_rows() {
    let connection = after(&format!(
        "{TABLE}; capture('rowid-only'); INSERT INTO t VALUES (1, 1);
         BEGIN; INSERT INTO t VALUES (2, 2); capture('after'); INSERT INTO t VALUES (3, 3); COMMIT;
         capture('rowid-only'); INSERT INTO t VALUES (4, 4), (5, 5)"
    ));
    assert_eq!(ids(&connection, LOG), "1/- 2/- 3/2 4/4 5/4");
    assert_eq!(records(&connection)[1..4], ["1 t 2 - -", r#"1 t 3 - {"id":3,"u":3}"#, "1 t 4 - -"]);
    assert_eq!(grouped(&connection, 0), [vec![1, 2, 3], vec![4, 5]]);
    let definition = "SELECT sql FROM sqlite_schema WHERE name = 'turso_cdc'";
    assert_eq!(lines(&connection, definition), lines(&after("capture('full')"), definition));
}

#[test]
fn full_logs_each_schema_change_in_its_place() {
    let connection = after(
        "PRAGMA foreign_keys = 1; capture('full');
         create table if not exists P(id INTEGER PRIMARY KEY);
         CREATE TABLE IF NOT EXISTS p(other); DROP TABLE IF EXISTS none; ANALYZE; REINDEX;
         /* why */ alter table p add x -- because
         ; CREATE TABLE n AS SELECT count(*) AS n FROM turso_cdc;
         capture('rowid-only'); CREATE TABLE c(p REFERENCES p ON DELETE CASCADE);
         INSERT INTO p VALUES (1, 1); INSERT INTO c VALUES (1);
         capture('full,other'); capture('full'); drop table main.p",
    );
    let expected = [
        r#"1 sqlite_schema P - {"sql":"CREATE TABLE P(id INTEGER PRIMARY KEY)"}"#,
        r#"0 sqlite_schema P - {"sql":"alter table p add x"}"#,
        r#"1 sqlite_schema n - {"sql":"CREATE TABLE n(n)"}"#,
        r#"1 n 1 - {"n":2}"#,
        "1 P 1 - -",
        "1 c 1 - -",
        r#"-1 c 1 {"p":1} -"#,
        r#"-1 sqlite_schema P - {"sql":"DROP TABLE \"P\""}"#,
    ];
    assert_eq!(records(&connection), expected);
    assert_eq!(ids(&connection, LOG), "1/1 2/2 3/3 4/3 5/5 6/6 7/7 8/7");
}

/// Turso 0.8.3 gets each of these wrong.
mod pitfalls {
    use super::*;

    fn filled() -> Connection {
        after(&format!("{TABLE}; INSERT INTO t VALUES (1, 'a'), (2, 'b'); capture('full')"))
    }

    #[test]
    fn an_upserts_before_image_holds_the_old_values() {
        let connection = filled();
        run(&connection, "INSERT INTO t VALUES (1, 'z') ON CONFLICT DO UPDATE SET u = excluded.u");
        assert_eq!(records(&connection), [r#"0 t 1 {"id":1,"u":"a"} {"id":1,"u":"z"}"#]);
    }

    #[test]
    fn a_row_that_update_or_replace_displaces_is_logged() {
        let connection = filled();
        run(&connection, "UPDATE OR REPLACE t SET u = 'b' WHERE id = 1");
        let expected =
            [r#"-1 t 2 {"id":2,"u":"b"} -"#, r#"0 t 1 {"id":1,"u":"a"} {"id":1,"u":"b"}"#];
        assert_eq!(records(&connection), expected);
    }

    #[test]
    fn ids_go_on_after_a_purge() {
        let connection = filled();
        run(&connection, "UPDATE t SET u = id; DELETE FROM turso_cdc; DELETE FROM t WHERE id = 1");
        assert_eq!(ids(&connection, LOG), "3/3");
        run(
            &connection,
            "BEGIN; DELETE FROM t; DELETE FROM turso_cdc; INSERT INTO t(u) VALUES (1); END",
        );
        assert_eq!(ids(&connection, LOG), "5/4");
    }

    #[test]
    fn a_triggers_write_stays_in_its_transaction() {
        let connection = after(&format!(
            "{TABLE}; CREATE TABLE audit(id);
             CREATE TRIGGER note AFTER INSERT ON t BEGIN INSERT INTO audit VALUES (new.id); END;
             capture('full'); INSERT INTO t VALUES (1, 1), (2, 2); INSERT INTO t VALUES (3, 3)"
        ));
        assert_eq!(ids(&connection, LOG), "1/1 2/1 3/1 4/1 5/5 6/5");
    }

    #[test]
    fn releasing_the_outermost_savepoint_closes_the_transaction() {
        let connection = filled();
        run(&connection, "SAVEPOINT a; UPDATE t SET u = id; SAVEPOINT b; RELEASE b");
        run(&connection, "DELETE FROM t WHERE id = 1; RELEASE a; DELETE FROM t");
        assert_eq!(ids(&connection, LOG), "1/1 2/1 3/1 4/4");
    }

    #[test]
    fn writes_work_after_enabling_is_rolled_back() {
        for earlier in ["", "capture('rowid-only');"] {
            let connection = after(&format!("{TABLE}; {earlier} BEGIN; capture('full'); ROLLBACK"));
            run(&connection, "INSERT INTO t VALUES (1, 1)");
            assert_eq!(records(&connection), [r#"1 t 1 - {"id":1,"u":1}"#]);
        }
    }

    #[test]
    fn writes_work_after_switching_tables() {
        let connection = filled();
        let mut insert = connection.prepare("INSERT INTO t(u) VALUES (NULL)").unwrap();
        for setting in ["", "BEGIN", "capture('after,other')", "", "capture('full')", "COMMIT"] {
            run(&connection, setting);
            insert.execute([]).unwrap();
        }
        assert_eq!(
            [ids(&connection, LOG), ids(&connection, "other")],
            ["1/1 2/2 3/2 4/4", "1/1 2/1"]
        );
    }
}

#[test]
fn a_transactions_id_follows_its_savepoints_and_its_log() {
    let add = "INSERT INTO t(u) VALUES (NULL)";
    let connection = after(&format!("{TABLE}; capture('after'); {add}; {add}; BEGIN; {add}"));
    run(&connection, &format!("SAVEPOINT s; DROP TABLE turso_cdc; {add}; {add}"));
    assert_eq!(ids(&connection, LOG), "1/1 2/1");
    run(&connection, &format!("ROLLBACK TO s; {add}; ALTER TABLE turso_cdc RENAME TO moved"));
    run(&connection, &format!("capture('after,moved'); {add}; COMMIT"));
    assert_eq!(ids(&connection, "moved"), "1/1 2/2 3/3 4/3 5/3");
}

#[test]
fn the_library_reads_whole_committed_transactions() {
    let connection = after(&format!(
        "capture('full'); {TABLE}; BEGIN; INSERT INTO t VALUES (1, 1), (2, 2); DELETE FROM t; COMMIT;
         INSERT INTO t VALUES (3, 3); BEGIN; INSERT INTO t VALUES (4, 4)"
    ));
    assert_eq!(grouped(&connection, 0), [vec![1], vec![2, 3, 4, 5], vec![6]]);
    assert_eq!(grouped(&connection, 5), [[6]]);
    run(&connection, "COMMIT");
    assert_eq!(grouped(&connection, 6), [[7]]);
    let transactions = read(&connection, 0).unwrap();
    let created = &transactions[0].records[0].change;
    assert!(matches!(created, Change::Schema { name, sql, .. } if name == "t" && sql == TABLE));
    let deleted = &transactions[1].records[3];
    let Change::Row { table, key, before: Some(before), after: None, .. } = &deleted.change else {
        panic!("{deleted:?} is no delete")
    };
    assert_eq!(
        (transactions[1].id, deleted.operation, &**table),
        (Some(2), Operation::Delete, "t")
    );
    assert_eq!((key, before.get("U")), (&2.into(), Some(&2.into())));
}

#[test]
fn a_reader_that_writes_and_purges_comes_to_an_end() {
    let add = "INSERT INTO t(u) VALUES (NULL)";
    let connection = after(&format!("{TABLE}; capture('after'); {add}; {add}; {add}"));
    for transaction in connection.captured_changes(LOG, 0).unwrap() {
        let id = transaction.unwrap().records[0].id;
        run(&connection, &format!("{add}; DELETE FROM turso_cdc WHERE operation_id <= {id}"));
    }
    assert_eq!(ids(&connection, LOG), "4/4 5/5 6/6");
    assert!(!connection.holds_snapshot());
}

#[test]
fn a_reader_that_would_miss_records_is_told() {
    let connection = after(&format!("{TABLE}; capture('after')"));
    run(&connection, "INSERT INTO t(u) VALUES (1), (2), (3); INSERT INTO t(u) VALUES (4)");
    run(&connection, "DELETE FROM turso_cdc WHERE operation_id <= 3");
    let refusal = |log, after| connection.captured_changes(log, after).unwrap_err().to_string();
    assert_eq!(grouped(&connection, 3), [[4]]);
    assert_eq!(refusal(LOG, 0), "records 1 to 3 of turso_cdc have been purged");
    assert_eq!(refusal(LOG, 1), "records 2 to 3 of turso_cdc have been purged");
    assert_eq!(refusal(LOG, 5), "turso_cdc has no record 5: it ends at 4");
    assert_eq!(refusal("none", 0), "no such change log: none");
    assert!(refusal("t", 0).starts_with("table t is not a change log"));
    run(&connection, "DELETE FROM turso_cdc");
    assert_eq!(read(&connection, 4), Ok(Vec::new()));
    assert_eq!(refusal(LOG, 2), "records 3 to 4 of turso_cdc have been purged");
}

#[test]
fn a_damaged_record_is_named_and_its_transaction_withheld() {
    let damages = ["row_after = '{\"u\":'", "row_before = x'00'", "operation_type = 7"];
    for damage in damages.into_iter().chain(["table_name = NULL", "operation_time = 'soon'"]) {
        let connection = after(&format!(
            "capture('full'); {TABLE}; INSERT INTO t VALUES (1, 1), (2, 2); DELETE FROM t;
             UPDATE turso_cdc SET {damage} WHERE operation_id = 3"
        ));
        let read: Vec<_> = connection.captured_changes(LOG, 0).unwrap().collect();
        let [Ok(_), Err(error)] = &read[..] else { panic!("{damage}: {read:?}") };
        let column = damage.split(' ').next().unwrap();
        assert_eq!(error.message(), format!("record 3 of turso_cdc has a damaged {column}"));
    }
}

#[test]
fn a_full_log_rebuilds_the_database() {
    let source = after(
        "PRAGMA foreign_keys = 1; capture('full');
         CREATE TABLE p(id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, r REAL);
         CREATE TABLE c(p REFERENCES p ON DELETE CASCADE ON UPDATE CASCADE, noise DEFAULT (random()));
         CREATE TABLE w(a, b, v, PRIMARY KEY (b DESC, a)) WITHOUT ROWID;
         CREATE INDEX part ON c(noise % 7) WHERE p > 1; CREATE INDEX by_row ON turso_cdc(id);
         CREATE VIEW recent AS SELECT id FROM turso_cdc;
         CREATE TRIGGER adopt AFTER INSERT ON p BEGIN INSERT INTO c(p) VALUES (new.id); END;
         INSERT INTO p(name, r) VALUES ('a', 1), ('b', 9e999), (CAST(x'ff' AS TEXT), 0.1), ('z', 0);
         INSERT INTO c(rowid, p) VALUES (9223372036854775807, 1); INSERT INTO c(p) VALUES (1);
         UPDATE p SET id = 0 WHERE id = 2; DELETE FROM p WHERE name = 'z';
         INSERT INTO w VALUES (1, x'00', 1), (1.5, 'k', 2); UPDATE w SET a = -a, v = randomblob(900);
         CREATE TABLE copy AS SELECT *, random() FROM p; DELETE FROM copy WHERE id = 1;
         ALTER TABLE p RENAME TO parent; ALTER TABLE parent ADD n DEFAULT 'x';
         ALTER TABLE w DROP v; UPDATE parent SET r = r + 1;
         BEGIN; DROP TABLE c; ROLLBACK;
         CREATE TABLE tree(id INTEGER PRIMARY KEY, up REFERENCES tree ON DELETE SET NULL);
         INSERT INTO tree VALUES (1, NULL), (2, 1); DROP TABLE tree",
    );
    let mut target = after("PRAGMA foreign_keys = 1");
    assert_eq!(target.rebuild_from(&source, LOG), Ok(records(&source).len() as u64));
    let tables = ["parent", "c", "copy", LOG].map(|table| format!("SELECT rowid, * FROM {table}"));
    let others = ["SELECT * FROM w", "SELECT name, sql FROM sqlite_schema ORDER BY 1"];
    let more = ["SELECT * FROM sqlite_sequence ORDER BY 1", "PRAGMA foreign_keys"];
    let everything = |connection: &Connection, sql| -> Vec<Vec<Value>> {
        let mut statement = connection.prepare(sql).unwrap();
        statement.query_map([], |row| Ok(row.values().to_vec())).unwrap().flatten().collect()
    };
    for sql in tables.iter().map(String::as_str).chain(others).chain(more) {
        assert_eq!(everything(&target, sql), everything(&source, sql), "{sql}");
    }
    assert_eq!(lines(&target, "PRAGMA integrity_check"), ["ok"]);
}

#[test]
fn a_log_that_isnt_complete_is_refused_and_nothing_is_left() {
    let start = format!("capture('full'); {TABLE}; INSERT INTO t VALUES (1, 1), (2, 2)");
    let edit = |set| format!("UPDATE turso_cdc SET {set} WHERE operation_id = 3");
    let statement =
        |sql| format!("UPDATE turso_cdc SET row_after = '{{\"sql\":\"{sql}\"}}' WHERE id = 't'");
    for (rest, reason) in [
        ("DELETE FROM turso_cdc WHERE operation_id = 2".into(), "record 2 has been purged"),
        ("DELETE FROM turso_cdc WHERE operation_id = 3".into(), "record 3 has been purged"),
        ("capture('after'); DELETE FROM t".into(), "record 4: it wasn't captured in the mode full"),
        (
            "capture('off'); UPDATE t SET u = -u; capture('full'); DELETE FROM t".into(),
            "record 4: the earlier records don't lead to its before image",
        ),
        (
            "capture('off'); CREATE TABLE n(a); capture('full'); INSERT INTO n VALUES (1)".into(),
            "record 4: no earlier record creates the table n",
        ),
        (
            "capture('off'); INSERT INTO t VALUES (3, 3)".into(),
            "it lacks changes to t, so the copy would differ",
        ),
        ("DROP TABLE turso_cdc; capture('rowid-only')".into(), "it has no images"),
        (edit("row_after = '{}'"), "record 3: its image doesn't have the columns of t"),
        (edit("id = 'x'"), "record 3: its id isn't its row's rowid"),
        (edit(r#"row_after = '{"id":2,"u":1}'"#), "record 3: UNIQUE constraint failed: t.u"),
        (edit("table_name = 'sqlite_master'"), "record 3: table sqlite_master may not be modified"),
        (statement("COMMIT"), "record 1: it is no schema change"),
    ] {
        let (source, mut target) = (after(&format!("{start}; {rest}")), empty());
        let error = target.rebuild_from(&source, LOG).unwrap_err();
        assert_eq!(error.message(), format!("cannot rebuild from turso_cdc: {reason}"));
        assert_eq!(lines(&target, "SELECT name FROM sqlite_schema"), [""; 0]);
    }
    let error = after(TABLE).rebuild_from(&after(&start), LOG).unwrap_err();
    assert_eq!(error.message(), "cannot rebuild into a database that isn't empty");
}
