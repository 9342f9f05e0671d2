//! Which statements are unsafe to replicate as text, and how a connection warns of them.

use shakedown_engine::replication::{Replica, Source};
use shakedown_engine::{Connection, Database, FunctionFlags, UnsafeReason, split_statement};

const CASES: &str = include_str!("unsafe_statements.txt");

const SCHEMA: &str = "
    PRAGMA foreign_keys = on;
    PRAGMA binlog = on;
    CREATE TABLE out(id INTEGER PRIMARY KEY, v);
    INSERT INTO out VALUES (1, 0), (2, 0);
    CREATE TABLE pair(a, b, v, PRIMARY KEY (a, b)) WITHOUT ROWID;
    INSERT INTO pair VALUES (1, 1, 10), (1, 2, 20);
    CREATE TABLE item(id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, spare INTEGER UNIQUE,
                      bin INTEGER NOT NULL, weight REAL, x);
    INSERT INTO item VALUES (1, 'a', NULL, 1, 0.1, 1), (2, 'A', NULL, 1, 2.0, 1.0),
                            (3, 'b', 7, 2, 0.3, 2), (4, 'c', NULL, 2, 0.4, 3)";

fn register(connection: &Connection) {
    connection.create_scalar_function("declared", Some(0), FunctionFlags::DETERMINISTIC, |_| Ok(1));
    connection.create_scalar_function("undeclared", Some(0), FunctionFlags::NONE, |_| Ok(1));
    connection.create_collation("backwards", |a, b| b.cmp(a)).unwrap();
}

fn source_in(format: &str) -> (Database, Connection) {
    let database = Database::open_in_memory().unwrap();
    let connection = database.connect().unwrap();
    register(&connection);
    connection.execute_batch(&format!("PRAGMA binlog_format = {format}; {SCHEMA}")).unwrap();
    (database, connection)
}

fn reasons(connection: &Connection) -> String {
    let reasons = connection.warnings().into_iter().flat_map(|warning| warning.reasons());
    let names: Vec<_> = reasons.map(UnsafeReason::name).collect();
    if names.is_empty() { "safe".to_owned() } else { names.join(" ") }
}

fn cases() -> impl Iterator<Item = (&'static str, &'static str)> {
    let lines = CASES.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| line.split_once(" | ").unwrap())
}

/// What came of a case's last statement.
#[derive(Debug, PartialEq)]
struct Outcome {
    reasons: String,
    is_text: bool,
    /// Whether a replica that scans backwards is equal. It isn't asked after a warning.
    is_replicated: Option<bool>,
}

fn run(format: &str, sql: &str) -> Outcome {
    let (database, connection) = source_in(format);
    let mut last = sql;
    while let Some((statement, rest)) = split_statement(last) {
        connection.execute_batch(statement).unwrap();
        last = rest;
    }
    let mut source = Source::new(&database).unwrap();
    let mut replica = Replica::new(Database::open_in_memory().unwrap().connect().unwrap());
    register(replica.connection());
    replica.connection().execute_batch("PRAGMA reverse_unordered_selects = on").unwrap();
    replica.catch_up(&mut source).unwrap();

    let position = source.position().unwrap();
    let result = connection.execute_batch(last);
    assert!(result.is_ok() || sql.contains("FAIL"), "{sql}: {result:?}");
    let entry = source.entry_after(position).unwrap().unwrap_or_else(|| panic!("no change: {sql}"));
    let is_replicated = connection.warnings().is_empty().then(|| {
        replica.apply(&entry).is_ok() && replica.differences(&mut source).unwrap().is_empty()
    });
    let is_text = entry.statements().unwrap()[0].sql.is_some();
    Outcome { reasons: reasons(&connection), is_text, is_replicated }
}

fn check_cases(format: &str, outcome_for: impl Fn(&str) -> Outcome) {
    let wrong = cases().filter_map(|(reasons, sql)| {
        let (expected, actual) = (outcome_for(reasons), run(format, sql));
        (expected != actual).then(|| format!("{sql}\n  expected {expected:?}\n  got {actual:?}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn the_statement_format_warns_with_exactly_the_reasons() {
    check_cases("statement", |reasons| Outcome {
        reasons: reasons.to_owned(),
        is_text: reasons != "other-database",
        is_replicated: (reasons == "safe").then_some(true),
    });
}

#[test]
fn the_mixed_format_silently_logs_rows_for_the_unsafe_ones() {
    check_cases("mixed", |reasons| Outcome {
        reasons: "safe".to_owned(),
        is_text: reasons == "safe",
        is_replicated: Some(true),
    });
}

#[test]
fn every_reason_has_a_case_and_is_in_the_manual() {
    let manual = include_str!("../../../docs/unsafe-statements.md");
    for name in UnsafeReason::all().iter().map(|reason| reason.name()) {
        assert!(cases().any(|(reasons, _)| reasons == name), "no case for {name}");
        assert!(manual.contains(&format!("| `{name}` |")), "{name} isn't in the manual");
    }
}

#[test]
fn every_execution_warns_by_what_it_met() {
    let (_, connection) = source_in("statement");
    let mut insert = connection.prepare("INSERT INTO out(v) VALUES (date('now', ?))").unwrap();
    for (modifier, expected) in
        [("localtime", "machine"), ("localtime", "machine"), ("+1 day", "safe")]
    {
        insert.execute([modifier]).unwrap();
        assert_eq!(reasons(&connection), expected);
    }
}

#[test]
fn a_prepared_statement_inherits_from_a_later_trigger() {
    let (_, connection) = source_in("statement");
    let mut delete = connection.prepare("DELETE FROM item WHERE id = ?").unwrap();
    delete.execute([1]).unwrap();
    assert_eq!(reasons(&connection), "safe");
    let trigger = "CREATE TRIGGER g AFTER DELETE ON item BEGIN UPDATE out SET v = uuid(); END";
    connection.execute_batch(trigger).unwrap();
    delete.execute([2]).unwrap();
    assert_eq!(reasons(&connection), "uuid");
}

#[test]
fn show_warnings_reports_on_the_last_other_statement() {
    let (_, connection) = source_in("statement");
    let shown = || -> Vec<(String, i64, String)> {
        let mut show = connection.prepare("show warnings").unwrap();
        let rows = show
            .query_map([], |row| Ok((row.get("Level")?, row.get("Code")?, row.get("Message")?)));
        rows.unwrap().map(Result::unwrap).collect()
    };
    for next in ["SELECT 1", "SELECT * FROM missing", "not SQL", "INSERT INTO out VALUES (1, 1)"] {
        connection.execute_batch("INSERT INTO out(v) VALUES ('secret' || uuid())").unwrap();
        let message = connection.warnings()[0].message();
        assert!(message.contains("mixed or row") && !message.contains("secret"), "{message}");
        let expected = [("Warning".to_owned(), 1592, message)];
        assert_eq!([shown(), shown()], [expected.clone(), expected]);
        drop(connection.execute(next, []));
        assert_eq!(shown(), [], "after {next}");
    }
}

#[test]
fn only_a_statement_that_was_logged_warns() {
    let (_, connection) = source_in("statement");
    for sql in [
        "SELECT uuid()",
        "UPDATE out SET v = uuid() WHERE id = 99",
        "INSERT OR IGNORE INTO out VALUES (1, uuid())",
        "INSERT INTO out VALUES (9, uuid()), (1, uuid())",
        "CREATE TABLE IF NOT EXISTS out AS SELECT uuid()",
        "CREATE VIEW fresh AS SELECT uuid()",
        "EXPLAIN QUERY PLAN INSERT INTO out(v) VALUES (uuid())",
        "PRAGMA binlog = off; INSERT INTO out(v) VALUES (uuid())",
    ] {
        drop(connection.execute_batch(sql));
        assert_eq!(connection.warnings(), [], "{sql}");
    }
}

#[test]
fn rand_is_spread_over_the_reals_below_one() {
    let connection = Database::open_in_memory().unwrap().connect().unwrap();
    let sql = "WITH draws(r) AS MATERIALIZED (SELECT rand() FROM generate_series(1, 1000))
        SELECT DISTINCT CAST(floor(r * 4) AS INT) FROM draws WHERE typeof(r) = 'real' ORDER BY 1";
    assert_eq!(crate::library::column(&connection, sql), Ok(vec![0, 1, 2, 3]));
}

#[test]
fn uuids_are_of_version_4_and_sysdate_is_a_datetime() {
    let connection = Database::open_in_memory().unwrap().connect().unwrap();
    let shape = "'????????-????-4???-[89ab]???-????????????'";
    let sql = format!(
        "SELECT uuid() GLOB {shape} AND uuid() <> uuid() AND length(unhex(uuid(), '-')) = 16
            AND typeof(sysdate()) = 'text' AND abs(unixepoch(sysdate()) - unixepoch()) < 3600"
    );
    assert!(connection.query_row(&sql, [], |row| row.get::<bool>(0)).unwrap());
    let refusal = connection.execute_batch("CREATE TABLE t(a); CREATE INDEX i ON t(sysdate())");
    assert!(refusal.unwrap_err().message().contains("non-deterministic"));
}

#[test]
fn sqlite_can_read_a_trigger_with_delayed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("app.db");
    let schema = "CREATE TABLE t(a); CREATE TABLE u(a); CREATE TRIGGER g AFTER INSERT ON t BEGIN
        INSERT DELAYED INTO u VALUES (1); INSERT OR IGNORE delayed INTO u VALUES (2); END";
    Database::open(&path).unwrap().connect().unwrap().execute_batch(schema).unwrap();
    let sqlite = rusqlite::Connection::open(&path).unwrap();
    sqlite.execute("INSERT INTO t VALUES (0)", []).unwrap();
    assert_eq!(sqlite.query_row("SELECT sum(a) FROM u", [], |row| row.get::<_, i64>(0)), Ok(3));
}
