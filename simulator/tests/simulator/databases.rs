//! `--from`: runs that start from a user's database.

use std::fs;
use std::path::Path;

use crate::program::{Sandbox, number, only_failure, text};

const TRANSFERS: &str = "-- @transaction transfer
-- @param payer 1..3
-- @param payee 1..3
BEGIN;
UPDATE accounts SET balance = balance - 1 WHERE id = :payer;
UPDATE accounts SET balance = balance + 1 WHERE id = :payee;
SELECT owner, hex(owner) FROM accounts ORDER BY owner;
COMMIT;
-- @invariant money is conserved
SELECT total FROM (SELECT sum(balance) AS total FROM accounts) WHERE total IS NOT 30;
";

/// The files that `tests/databases/make.sh` made, in the folder `db`.
fn with_databases() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("app.sql", TRANSFERS);
    fs::create_dir(sandbox.path("db")).unwrap();
    for entry in
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/databases")).unwrap()
    {
        let entry = entry.unwrap();
        fs::copy(entry.path(), sandbox.path("db").join(entry.file_name())).unwrap();
    }
    sandbox
}

#[test]
fn a_wal_a_hot_journal_and_utf16_are_taken_as_sqlite_takes_them_and_left_alone() {
    let sandbox = with_databases();
    let files = || {
        let read = |name: String| (fs::read(sandbox.path("db").join(&name)).unwrap(), name);
        Vec::from_iter(sandbox.list("db").into_iter().map(read))
    };
    let before = files();
    for (name, target) in [
        ("wal", "engine"),
        ("wal", "sqlite"),
        ("hot", "engine"),
        ("hot", "sqlite"),
        ("utf16", "sqlite"),
        ("utf16", "engine"),
    ] {
        let line = format!("--workload app.sql --from db/{name}.db --target {target} --seeds 0..6");
        let summary = sandbox.json(&line, 0);
        assert_eq!(summary["inconclusive"], 0);
        assert!(number(&summary["coverage"]["commits"]) > 0, "{line}");
    }
    assert_eq!(files(), before);
    // Without their WAL and journal, the same files hold something else.
    fs::remove_file(sandbox.path("db/wal.db-wal")).unwrap();
    sandbox.refuses("--workload app.sql --from db/wal.db", "no such table: accounts");
    fs::remove_file(sandbox.path("db/hot.db-journal")).unwrap();
    sandbox.refuses("--workload app.sql --from db/hot.db", "is broken before anything runs");
}

#[test]
fn generated_sql_runs_beside_the_users_tables() {
    let sandbox = with_databases();
    let summary = sandbox.json("--from db/wal.db --seeds 0..6 --steps 25", 0);
    assert_ne!(summary["trace_hash"], sandbox.json("--seeds 0..6 --steps 25", 0)["trace_hash"]);
    assert!(summary["plan"]["recipe"]["subject"].is_null(), "a summary holds none of the data");
}

#[test]
fn a_script_is_a_migration_of_the_database_and_its_case_outlives_the_file() {
    let sandbox = with_databases();
    sandbox.write("up.sql", "ALTER TABLE accounts ADD note; UPDATE accounts SET note = 'new';");
    let line = "sweep up.sql --from db/hot.db --embed-database --target sqlite --fail-fast -j1";
    let summary = sandbox.json(line, 1);
    let failure = only_failure(&summary);
    assert!(text(&failure["message"]).contains("(1, 'Åsa', 10, NULL)"), "{failure:#}");
    fs::remove_dir_all(sandbox.path("db")).unwrap();
    let again = sandbox.json(&format!("replay {} --target sqlite", text(&failure["case"])), 1);
    assert_eq!(only_failure(&again)["message"], failure["message"]);
}

#[test]
fn chance_in_the_schema_is_drawn_alike_by_the_reference() {
    let sandbox = with_databases();
    let line = "--workload app.sql --from db/chance.db --seed 1 --steps 10";
    let statements =
        "INSERT INTO tokens(name) VALUES (random()); SELECT * FROM lottery; DELETE FROM accounts;";
    sandbox.write("app.sql", &format!("-- @transaction go\n{statements}"));
    sandbox.says(&format!("{line} --deny chance,open-column,open-table"), 0, &[]);
}

#[test]
fn a_large_database_is_swept_from_its_file_and_its_case_finds_it_again() {
    let sandbox = Sandbox::new();
    let rows = "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 4400) SELECT randomblob(3900) FROM n";
    sandbox.execute("big.db", &format!("CREATE TABLE t (a); CREATE TABLE gone (a); INSERT INTO t {rows}; INSERT INTO gone SELECT * FROM t LIMIT 900; DROP TABLE gone"));
    let rebuild =
        "BEGIN; CREATE TABLE u (a NOT NULL); INSERT INTO u SELECT * FROM t; DROP TABLE t;";
    sandbox.write("up.sql", &format!("{rebuild} COMMIT; ALTER TABLE u RENAME TO t;"));
    let summary = sandbox.json("sweep up.sql --from big.db --fail-fast", 1);
    let (failure, cost) = (only_failure(&summary), &summary["migrations"][0]["cost"]);
    assert!(text(&failure["message"]).contains("u holds 4400 rows"), "{failure:#}");
    // All but what the free pages take.
    assert!((14_000_000..15_000_000).contains(&number(&cost["peak_extra_bytes"])), "{cost:#}");
    let replay = format!("replay {}", text(&failure["case"]));
    assert_eq!(only_failure(&sandbox.json(&replay, 1))["message"], failure["message"]);
    sandbox.refuses("sweep up.sql --from big.db --embed-database", "which a case can't hold");
    sandbox.execute("big.db", "DELETE FROM t WHERE rowid = 1");
    sandbox.refuses(&replay, "differs from what it was then");
}

#[test]
fn a_file_that_cannot_be_used_is_refused() {
    let sandbox = with_databases();
    sandbox.refuses("--from app.sql", "app.sql: this is not a SQLite database");
    sandbox.refuses("--from nowhere.db", "nowhere.db");
    sandbox.execute("words.db", "CREATE VIRTUAL TABLE words USING fts5(text)");
    sandbox.refuses("--from words.db --target engine", "engine can't use words.db");
    let whole = fs::read(sandbox.path("db/chance.db")).unwrap();
    fs::write(sandbox.path("cut.db"), &whole[..700]).unwrap();
    sandbox.refuses("--from cut.db", "cut.db");
}

#[test]
fn a_change_log_is_not_asked_for_what_came_before_it() {
    let sandbox = with_databases();
    let case = r#"{"format": 1, "steps": [
        {"sql": "PRAGMA unstable_capture_data_changes_conn('full')"},
        {"sql": "UPDATE accounts SET balance = 0"}]}"#;
    sandbox.write("case.json", case);
    let summary = sandbox.json("replay case.json --from db/wal.db", 0);
    assert_eq!(summary["coverage"]["cdc_records_checked"], 3);
}
