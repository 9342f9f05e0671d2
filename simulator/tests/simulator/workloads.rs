//! `--workload`: a user's own transactions and invariants.

use crate::program::{Sandbox, number, only_failure, text};

pub const BANK: &str = include_str!("../../../examples/bank.sql");

/// Right in a transaction. Without one, two connections can read the same count.
const COUNTER: &str =
    "CREATE TABLE counter(n); CREATE TABLE log(n); INSERT INTO counter VALUES (0);
-- @transaction count
BEGIN IMMEDIATE;
SELECT n AS seen FROM counter;
INSERT INTO log VALUES (:seen);
UPDATE counter SET n = :seen + 1;
COMMIT;
-- @invariant no number is given twice
SELECT n FROM log GROUP BY n HAVING count(*) > 1;
";

fn with(workload: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("app.sql", workload);
    sandbox
}

#[test]
fn the_bank_holds_under_faults() {
    let sandbox = with(BANK);
    for target in ["engine", "sqlite", "sqlite --pragma journal_mode=delete"] {
        let summary =
            sandbox.json(&format!("--workload app.sql --seeds 0..15 --target {target}"), 0);
        assert_eq!(summary["inconclusive"], 0);
        assert!(number(&summary["faults"]["power_loss"]) > 0);
        for counter in
            ["invariants_checked", "rollbacks", "sql_foreign_key_violated", "statements_overlapped"]
        {
            assert!(number(&summary["coverage"][counter]) > 0, "{target}: {counter}");
        }
    }
}

#[test]
fn a_broken_invariant_shrinks_to_whole_transactions_and_replays_by_itself() {
    // With foreign keys off, money is sent to an account that doesn't exist.
    let sandbox = with(BANK);
    let summary = sandbox
        .json("--workload app.sql --pragma foreign_keys=off --seeds 0..20 --fail-fast -j1", 1);
    let failure = only_failure(&summary);
    assert_eq!((text(&failure["check"]), number(&failure["steps"])), ("invariant", 1));
    assert!(text(&failure["message"]).contains("money is conserved (app.sql:"), "{failure}");
    let case = text(&failure["case"]);
    assert!(sandbox.read(case).contains(r#""payee": 5"#));
    sandbox.write("app.sql", "");
    let again = sandbox.json(&format!("replay {case}"), 1);
    assert_eq!(only_failure(&again)["message"], failure["message"]);
    sandbox.json(&format!("replay {case} --pragma foreign_keys=on"), 0);
}

#[test]
fn a_value_that_was_read_reaches_later_statements() {
    let run = "--workload app.sql --target sqlite --seeds 0..8 --fail-fast --no-shrink -j1";
    assert!(number(&with(COUNTER).json(run, 0)["coverage"]["rows_written"]) > 0);
    let racy = COUNTER.replace("BEGIN IMMEDIATE;", "").replace("COMMIT;", "");
    assert_eq!(only_failure(&with(&racy).json(run, 1))["check"], "invariant");
}

#[test]
fn a_bug_of_the_target_is_not_blamed_on_the_application() {
    let workload = "CREATE TABLE t(a);
        -- @transaction undo
        BEGIN; INSERT INTO t VALUES (1); CREATE TABLE u(b); ROLLBACK;
        -- @invariant nothing is left
        SELECT a FROM t;";
    let sandbox = with(workload);
    sandbox.json("--workload app.sql --seed 1 --target engine", 0);
    let summary = sandbox.json("--workload app.sql --seed 1 --plant ddl-commits --no-shrink", 1);
    assert_ne!(only_failure(&summary)["check"], "invariant");
}

#[test]
fn a_lax_setting_is_named_as_the_cause() {
    let sandbox = with(BANK);
    let run = "--workload app.sql --target sqlite --seeds 0..200 --fail-fast --no-shrink -j1";
    for (pragmas, cause) in [
        ("synchronous=off", "The cause is synchronous=OFF"),
        ("synchronous=normal", "The cause is synchronous=NORMAL, which doesn't sync a WAL"),
        ("synchronous=normal --pragma journal_mode=truncate", "NORMAL with journal_mode=TRUNCATE"),
    ] {
        let summary = sandbox.json(&format!("{run} --pragma {pragmas}"), 1);
        assert!(text(&only_failure(&summary)["message"]).contains(cause), "{summary:#}");
    }
    sandbox.write("app.sql", &format!("-- @allow lost-commits\n{BANK}"));
    let ran = sandbox.run("--workload app.sql --seeds 0..10 --pragma synchronous=normal");
    assert_eq!(ran.status, 0, "{}", ran.stdout);
    assert!(ran.stdout.contains("undid acknowledged commits"), "{}", ran.stdout);
}

#[test]
fn time_and_a_random_setup_raise_no_alarm() {
    let sandbox = with(
        "CREATE TABLE t(made DEFAULT CURRENT_TIMESTAMP, value); INSERT INTO t(value) VALUES (random());
        -- @transaction stamp
        -- @param a 0.5..2.5
        -- @param b blob 0..9
        -- @param c -1, 'x..y', x'00', NULL
        -- @param d -9223372036854775808..9223372036854775807
        INSERT INTO t(value) VALUES (:a), (@b), ($c), (:d), (datetime('now', 'localtime'));
        SELECT made, value, julianday('now') FROM t;
        -- @invariant nothing is from the future, or out of range
        SELECT * FROM t WHERE made > datetime('now')
            OR typeof(value) = 'real' AND value NOT BETWEEN 0.5 AND 2.5;",
    );
    for target in ["engine", "sqlite"] {
        let summary =
            sandbox.json(&format!("--workload app.sql --seeds 0..6 --target {target}"), 0);
        assert_eq!(summary["inconclusive"], 0);
    }
}

#[test]
fn chance_temp_objects_and_connection_pragmas_are_judged_in_full() {
    let workload = "PRAGMA locking_mode = NORMAL; PRAGMA max_page_count = 2000000; PRAGMA busy_timeout = 50;
        CREATE TABLE item (id TEXT PRIMARY KEY DEFAULT (hex(randomblob(8))), n); CREATE TABLE total (n);
        INSERT INTO total VALUES (0);
        CREATE TEMP TABLE seen (n);
        CREATE TEMP TRIGGER counted AFTER INSERT ON item BEGIN UPDATE total SET n = n + new.n; END;
        -- @transaction add
        PRAGMA query_only = OFF;
        INSERT INTO item (n) VALUES (abs(random()) % 9), (random() % 2) RETURNING id;
        -- @transaction look
        BEGIN;
        DELETE FROM seen;
        INSERT INTO seen SELECT count(*) FROM item;
        COMMIT;
        CREATE TEMP TABLE IF NOT EXISTS copy AS SELECT * FROM total;
        SELECT * FROM seen, copy;
        PRAGMA cache_size;
        -- @invariant the total is right
        SELECT n FROM total WHERE n <> (SELECT total(n) FROM item);";
    for mode in ["wal", "delete"] {
        let line = format!(
            "--workload app.sql --seeds 0..12 --pragma journal_mode={mode} --deny chance,open-table"
        );
        assert_eq!(with(workload).json(&line, 0)["inconclusive"], 0);
    }
}

#[test]
fn a_connection_may_optimize_and_stay_read_only() {
    let workload = "CREATE TABLE t (a); CREATE INDEX i ON t (a);
        -- @transaction add
        PRAGMA query_only = OFF;
        INSERT INTO t VALUES (1);
        SELECT * FROM t WHERE a = 1;
        PRAGMA optimize;
        PRAGMA query_only = ON;";
    assert_eq!(with(workload).json("--workload app.sql --seeds 0..6", 0)["inconclusive"], 0);
}

#[test]
fn a_temp_trigger_fires_whatever_schema_a_reader_has_seen() {
    let workload = "CREATE TABLE t (a); CREATE TEMP TABLE seen (n);
        CREATE TEMP TRIGGER noted AFTER INSERT ON t BEGIN INSERT INTO seen VALUES (new.a); END;
        -- @transaction add
        INSERT INTO t VALUES (random());
        SELECT count(*) FROM seen;
        -- @transaction reindex
        DROP INDEX IF EXISTS i;
        CREATE INDEX IF NOT EXISTS i ON t (a);";
    let line = "--workload app.sql --seeds 0..12 --pragma journal_mode=wal";
    assert_eq!(with(workload).json(line, 0)["inconclusive"], 0);
}

#[test]
fn a_search_index_that_drifts_is_found_with_or_without_its_check() {
    let run = "--workload app.sql --seeds 0..4 --fail-fast --no-shrink -j1";
    let workload = |statement: &str, invariant: &str| {
        with(&format!(
            "CREATE TABLE t (a); CREATE VIRTUAL TABLE f USING fts5(a, content=t);
            CREATE VIRTUAL TABLE r USING rtree(id, low, high);
            CREATE TRIGGER added AFTER INSERT ON t BEGIN INSERT INTO f (rowid, a) VALUES (new.rowid, new.a); END;
            INSERT INTO t VALUES ('one');
            -- @transaction go
            {statement}
            -- @invariant the tree is sound
            SELECT rtreecheck('r');
            {invariant}"
        ))
    };
    let check = "-- @invariant in step\nINSERT INTO f (f, rank) VALUES ('integrity-check', 1);";
    workload("INSERT INTO t VALUES ('two');", check).says(run, 0, &[]);
    workload("UPDATE t SET a = 'two';", check).says(run, 1, &["is broken: in step"]);
    workload("UPDATE t SET a = 'two';", "").says(run, 1, &["full-text index f has drifted"]);
}

#[test]
fn an_invariant_can_be_limited_to_what_recovery_leaves() {
    let workload = |mark: &str| {
        with(&format!(
            "CREATE TABLE t (a); CREATE TEMP TABLE scratch (a);
            -- @transaction go
            INSERT INTO scratch VALUES (1); INSERT INTO t VALUES (1);
            -- @invariant no scratch is left
            {mark}
            SELECT * FROM scratch;"
        ))
    };
    let run = "--workload app.sql --seeds 0..4 --fail-fast --no-shrink -j1";
    workload("").says(run, 1, &["no scratch is left"]);
    assert!(number(&workload("-- @recovered").json(run, 0)["coverage"]["invariants_checked"]) > 0);
    let broken = "CREATE TABLE t (a);\n-- @transaction go\nINSERT INTO t VALUES (1);
        -- @invariant empty\n-- @recovered\nSELECT * FROM t;";
    with(broken).says(run, 1, &["is broken: empty"]);
}

#[test]
fn byte_order_marks_and_line_ends_change_nothing() {
    let sandbox = with(BANK);
    let trace = || sandbox.json("--workload app.sql --seed 1 --steps 8", 0)["trace_hash"].clone();
    let plain = trace();
    let windows = format!("\u{feff}{}", BANK.replace('\n', "\r\n"));
    for bytes in
        [windows.clone().into_bytes(), windows.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        std::fs::write(sandbox.path("app.sql"), bytes).unwrap();
        assert_eq!(trace(), plain);
    }
}

#[test]
fn what_cannot_be_run_is_refused_with_its_line() {
    let sandbox = Sandbox::new();
    for (rest, words) in [
        ("SELECT total_changes();", "3: the statement calls total_changes()"),
        ("CREATE VIRTUAL TABLE u USING fts5(b);", "3: this can't run on engine"),
        ("ATTACH 'other.db' AS other;", "3: ATTACH"),
        ("PRAGMA journal_mode = wal;", "3: this use of PRAGMA journal_mode"),
        ("SELECT * FROM missing;", "3: no such table: missing"),
        ("SELECT :who;", "3: :who has no value"),
        ("SELECT ?;", "3: a parameter needs a name"),
        ("SELECT rtreedepth(zeroblob(2));", "3: this can't run on engine"),
        ("BEGIN;", "2: `go` begins a transaction"),
        ("COMMIT;", "3: cannot commit"),
        ("", "2: `go` has no statement"),
        ("-- @parm a 1..2", "3:1: there is no directive @parm"),
        ("-- @param a 2..1", "3: the range ends before it begins"),
        ("-- @param a 1..99999999999999999999", "3: expected a range"),
        ("-- @param a 'open", "3: expected a range"),
        ("-- @param a 1..2\nSELECT 1;", "2: no statement of `go` uses :a"),
        ("-- @weight 0", "3: expected a number from 1"),
        ("SELECT 1; -- @require", "3:11: a directive needs a line of its own"),
        ("SELECT 1;\n-- @recovered", "4: @recovered stands alone, below"),
        ("SELECT 1;\n-- @require", "4: a statement must follow"),
        ("SELECT 1;\n-- @transaction go", "4: `go` is already defined, at app.sql:2"),
        ("SELECT 1\n-- @invariant i\nSELECT 2;", "4:1: the statement before this line has no semi"),
        ("SELECT 1;\n-- @invariant i\nDELETE FROM t;", "5: an invariant must be a SELECT"),
        ("SELECT 1;\n-- @invariant i\nSELECT 1;", "5: the invariant `i` is broken before"),
    ] {
        sandbox.write("app.sql", &format!("CREATE TABLE t(a);\n-- @transaction go\n{rest}"));
        sandbox.refuses("--workload app.sql --seed 1 --target engine", &format!("app.sql:{words}"));
    }
    for (setup, words) in [
        ("CREATE TABL t(a);", "app.sql:1: near \"TABL\""),
        (
            "PRAGMA locking_mode = exclusive;",
            "app.sql:1: `locking_mode=exclusive` is not a setting",
        ),
    ] {
        sandbox.write("app.sql", &format!("{setup}\n-- @transaction go\nSELECT 1;"));
        sandbox.refuses("--workload app.sql --seed 1 --target engine", words);
    }
    sandbox.write("app.sql", "CREATE TABLE t(a);");
    sandbox.refuses("--workload app.sql", "app.sql: the workload has no transaction");
    sandbox.refuses("--workload nowhere.sql", "nowhere.sql");
}
