//! Change data capture in `rowid-only` mode.

use std::time::{SystemTime, UNIX_EPOCH};

use shakedown_engine::{Connection, Database, Value};

const ON: &str = "PRAGMA unstable_capture_data_changes_conn('rowid-only')";

fn capturing(schema: &str) -> (Database, Connection) {
    let database = Database::open_in_memory().unwrap();
    let connection = database.connect().unwrap();
    connection.execute_batch(schema).unwrap();
    connection.execute_batch(ON).unwrap();
    (database, connection)
}

fn rows(connection: &Connection, sql: &str) -> Vec<Vec<Value>> {
    let mut statement = connection.prepare(sql).unwrap();
    let mut rows = Vec::new();
    while let Some(row) = statement.step().unwrap() {
        rows.push(row.values().to_vec());
    }
    rows
}

/// The one text value of each row, joined by spaces.
fn texts(connection: &Connection, sql: &str) -> String {
    let texts = rows(connection, sql).into_iter().map(|row| match &row[..] {
        [Value::Text(text)] => String::from_utf8_lossy(text).into_owned(),
        other => panic!("{other:?} is not one text"),
    });
    texts.collect::<Vec<_>>().join(" ")
}

/// A log's records, as `+t1` for an insert, `~t1` for an update and `-t1` for a delete.
fn records(connection: &Connection, log: &str) -> String {
    let record = "substr('-~+', operation_type + 2, 1) || table_name || id";
    texts(connection, &format!("SELECT {record} FROM {log} ORDER BY operation_id"))
}

/// The records that `sql` leaves in an emptied log.
fn logged(connection: &Connection, sql: &str) -> String {
    connection.execute_batch("DELETE FROM turso_cdc").unwrap();
    connection.execute_batch(sql).unwrap();
    records(connection, "turso_cdc")
}

#[test]
fn every_way_to_change_a_row_is_logged() {
    let (_database, connection) = capturing("CREATE TABLE T(id INTEGER PRIMARY KEY, u UNIQUE)");
    for (sql, expected) in [
        ("INSERT INTO t(u) VALUES ('a'), ('b'), ('c')", "+T1 +T2 +T3"),
        ("UPDATE t SET u = u, id = id WHERE id < 3", "~T1 ~T2"),
        ("UPDATE t SET id = 9 WHERE id = 3", "-T3 +T9"),
        ("INSERT OR IGNORE INTO t(u) VALUES ('a')", ""),
        ("REPLACE INTO t VALUES (1, 'b')", "-T1 -T2 +T1"),
        ("UPDATE OR REPLACE t SET u = 'c' WHERE id = 1", "-T9 ~T1"),
        ("INSERT INTO t(u) VALUES ('c') ON CONFLICT DO UPDATE SET u = 'd'", "~T1"),
        ("INSERT INTO t(u) VALUES ('d') ON CONFLICT DO UPDATE SET id = 5", "-T1 +T5"),
        ("CREATE TABLE copy AS SELECT * FROM t", "+copy1"),
        ("DELETE FROM t", "-T5"),
        ("DROP TABLE copy", ""),
    ] {
        assert_eq!(logged(&connection, sql), expected, "{sql}");
    }
}

#[test]
fn triggers_and_cascades_are_logged_but_not_internal_tables() {
    let (_database, connection) = capturing(
        "PRAGMA foreign_keys = ON;
         CREATE TABLE p(id INTEGER PRIMARY KEY AUTOINCREMENT);
         CREATE TABLE c(p REFERENCES p ON DELETE CASCADE);
         CREATE TRIGGER adopt AFTER INSERT ON p BEGIN INSERT INTO c VALUES (new.id); END",
    );
    assert_eq!(logged(&connection, "INSERT INTO p VALUES (7), (8)"), "+p7 +c1 +p8 +c2");
    assert_eq!(logged(&connection, "DELETE FROM p WHERE id = 7"), "-p7 -c1");
    assert_eq!(logged(&connection, "UPDATE sqlite_sequence SET seq = seq + 1"), "");
    assert_eq!(logged(&connection, "DROP TABLE p"), "-c2");
}

#[test]
fn images_have_generated_columns_and_one_that_fails_keeps_no_row_from_being_mended() {
    let (_database, connection) = capturing(
        "CREATE TABLE t(a, s AS (a / 2) STORED); INSERT INTO t VALUES (-9223372036854775808);
         ALTER TABLE t ADD v AS (abs(a)); ALTER TABLE t ADD w AS (sign(a))",
    );
    connection.execute_batch("PRAGMA unstable_capture_data_changes_conn('full')").unwrap();
    connection.execute_batch("UPDATE t SET a = -4").unwrap();
    assert_eq!(
        texts(
            &connection,
            "SELECT json_remove(row_before, '$.a', '$.s') || row_after FROM turso_cdc"
        ),
        r#"{"v":null,"w":-1}{"a":-4,"s":-2,"v":4,"w":-1}"#
    );
}

#[test]
fn a_table_without_rowids_logs_its_key() {
    let (_database, connection) = capturing(
        "CREATE TABLE one(k PRIMARY KEY, v) WITHOUT ROWID;
         CREATE TABLE two(a, b, PRIMARY KEY (b, a)) WITHOUT ROWID",
    );
    let sql = "INSERT INTO one VALUES ('x', 1); UPDATE one SET v = 2; UPDATE one SET k = 'y'";
    assert_eq!(logged(&connection, sql), "+onex ~onex -onex +oney");
    let sql = "INSERT INTO two VALUES ('it''s', 1), (x'0a', 2.5)";
    assert_eq!(logged(&connection, sql), "+two(1,'it''s') +two(2.5,X'0A')");
}

#[test]
fn a_new_primary_key_of_any_kind_is_a_delete_and_an_insert() {
    let (_database, connection) = capturing(
        "PRAGMA foreign_keys = ON;
         CREATE TABLE p(k TEXT PRIMARY KEY COLLATE NOCASE, v UNIQUE);
         CREATE TABLE c(k REFERENCES p ON UPDATE CASCADE, n REAL, v, PRIMARY KEY (k, n));
         CREATE TABLE i(k INT PRIMARY KEY);
         INSERT INTO p VALUES ('a', 1); INSERT INTO c VALUES ('a', 1, 1); INSERT INTO i VALUES (NULL)",
    );
    for (sql, expected) in [
        ("UPDATE p SET k = k, v = 2", "~p1"),
        ("UPDATE c SET n = 1, v = 2", "~c1"),
        ("UPDATE c SET n = 2", "-c1 +c1"),
        ("UPDATE p SET k = 'b'", "-p1 +p1 -c1 +c1"),
        ("UPDATE p SET k = 'B'", "-p1 +p1"),
        ("UPDATE i SET k = NULL", "~i1"),
        ("UPDATE i SET k = 5", "-i1 +i1"),
        ("INSERT INTO i VALUES (5) ON CONFLICT DO UPDATE SET k = 6", "-i1 +i1"),
    ] {
        assert_eq!(logged(&connection, sql), expected, "{sql}");
    }
}

#[test]
fn records_share_the_fate_of_their_change() {
    let (_database, connection) = capturing("CREATE TABLE t(id INTEGER PRIMARY KEY)");
    connection.execute_batch("BEGIN; INSERT INTO t VALUES (1)").unwrap();
    connection.execute_batch("INSERT INTO t VALUES (2), (1)").unwrap_err();
    connection.execute_batch("INSERT OR FAIL INTO t VALUES (3), (1), (4)").unwrap_err();
    connection
        .execute_batch("SAVEPOINT s; INSERT INTO t VALUES (5); ROLLBACK TO s; COMMIT")
        .unwrap();
    connection.execute_batch("BEGIN; INSERT INTO t VALUES (6); ROLLBACK").unwrap();
    assert_eq!(records(&connection, "turso_cdc"), "+t1 +t3");
}

#[test]
fn a_record_has_a_new_id_and_the_time_and_leaves_the_counters_alone() {
    let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() as i64;
    let (_database, connection) = capturing("CREATE TABLE t(id INTEGER PRIMARY KEY)");
    let start = now();
    assert_eq!(logged(&connection, "INSERT INTO t VALUES (10), (20)"), "+t10 +t20");
    let counters = rows(&connection, "SELECT changes(), total_changes(), last_insert_rowid()");
    assert_eq!(counters, [[2, 2, 20].map(Value::Integer)]);
    assert_eq!(logged(&connection, "INSERT INTO t VALUES (30)"), "+t30");
    let sql =
        format!("SELECT operation_id, operation_time BETWEEN {start} AND {} FROM turso_cdc", now());
    assert_eq!(rows(&connection, &sql), [[3, 1].map(Value::Integer)]);
}

#[test]
fn the_setting_belongs_to_one_connection() {
    let (database, first) = capturing("CREATE TABLE t(a)");
    let second = database.connect().unwrap();
    second.execute_batch("INSERT INTO t VALUES (1)").unwrap();
    first.execute_batch("INSERT INTO t VALUES (2)").unwrap();
    assert_eq!(records(&first, "turso_cdc"), "+t2");
    let on = "PRAGMA unstable_capture_data_changes_conn('rowid-only,my \"log\"')";
    second.execute_batch(on).unwrap();
    second.execute_batch("DELETE FROM turso_cdc").unwrap();
    assert_eq!(records(&second, "[my \"log\"]"), "-turso_cdc1");
    first.execute_batch("PRAGMA unstable_capture_data_changes_conn('off'); DELETE FROM t").unwrap();
    assert_eq!(records(&first, "turso_cdc"), "");
    let setting = "PRAGMA unstable_capture_data_changes_conn";
    assert_eq!(rows(&first, setting), [[Value::Text("off".into()), Value::Null]]);
    assert_eq!(
        rows(&second, setting),
        [["rowid-only", "my \"log\""].map(|it| Value::Text(it.into()))]
    );
}

#[test]
fn the_first_change_creates_a_missing_log() {
    let (_database, connection) = capturing("CREATE TABLE t(a); BEGIN");
    connection.execute_batch("ROLLBACK; DELETE FROM t").unwrap();
    assert_eq!(texts(&connection, "SELECT name FROM sqlite_schema"), "t");
    connection.execute_batch("INSERT INTO t VALUES (1)").unwrap();
    assert_eq!(records(&connection, "turso_cdc"), "+t1");
    assert_eq!(rows(&connection, "PRAGMA schema_version"), [[Value::Integer(2)]]);
    connection.execute_batch("DROP TABLE turso_cdc; DELETE FROM t").unwrap();
    assert_eq!(records(&connection, "turso_cdc"), "-t1");
}

#[test]
fn a_bad_mode_or_log_is_refused_and_changes_nothing() {
    let (_database, connection) = capturing("CREATE TABLE t(a)");
    let refusal = |sql| connection.execute_batch(sql).unwrap_err().message().to_owned();
    let unknown = refusal("PRAGMA unstable_capture_data_changes_conn('sometimes')");
    assert_eq!(unknown, "unknown change capture mode: sometimes");
    let misshapen = refusal("PRAGMA unstable_capture_data_changes_conn('rowid-only,t')");
    assert!(misshapen.starts_with("table t is not a change log"), "{misshapen}");
    assert_eq!(logged(&connection, "INSERT INTO t VALUES (1)"), "+t1");

    connection.execute_batch("ALTER TABLE turso_cdc RENAME COLUMN id TO other").unwrap();
    let misshapen = refusal("INSERT INTO t VALUES (2)");
    assert!(misshapen.starts_with("table turso_cdc is not a change log"), "{misshapen}");
    assert_eq!(rows(&connection, "SELECT a FROM t"), [[Value::Integer(1)]]);
}

#[test]
fn a_long_statement_keeps_up_the_logs_indexes_and_fires_none_of_its_triggers() {
    let (_database, connection) = capturing("CREATE TABLE t(a)");
    let sql = "CREATE INDEX by_row ON turso_cdc(table_name, id);
         CREATE TRIGGER never BEFORE INSERT ON turso_cdc BEGIN SELECT RAISE(ABORT, 'fired'); END;
         WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
         INSERT INTO t SELECT i FROM n";
    connection.execute_batch(sql).unwrap();
    let in_order = "SELECT count(*) FROM turso_cdc WHERE id = operation_id";
    assert_eq!(rows(&connection, in_order), [[Value::Integer(10000)]]);
    assert_eq!(texts(&connection, "PRAGMA integrity_check"), "ok");
}
