//! `sweep`: crashes and errors all through a migration, a script or a case.

use crate::program::{Sandbox, assert_says, number, only_failure, text};

const MIGRATION: &str = include_str!("../../../examples/migration.sql");

#[test]
fn a_migration_outside_a_transaction_is_found_with_the_state_that_it_left() {
    let sandbox = Sandbox::new();
    sandbox.write("migration.sql", MIGRATION);
    for target in ["engine", "sqlite"] {
        let line = format!("sweep migration.sql --target {target} --fail-fast -j1 --out {target}");
        let summary = sandbox.json(&line, 1);
        let failure = only_failure(&summary);
        assert_eq!(failure["check"], "invariant");
        for words in ["after the kill", "half done", "new_users holds no rows"] {
            assert!(text(&failure["message"]).contains(words), "{failure:#}");
            assert!(sandbox.read(&format!("{target}/report.html")).contains(words));
        }
        let again =
            sandbox.json(&format!("replay {} --target {target}", text(&failure["case"])), 1);
        assert_eq!(only_failure(&again)["message"], failure["message"]);
    }
    sandbox.json("--workload migration.sql --seeds 0..40 --fail-fast --no-shrink", 1);
}

#[test]
fn in_a_transaction_it_outlasts_every_kind_of_fault() {
    let sandbox = Sandbox::new();
    let mended = MIGRATION.replace("\n-- @migration\n", "\n-- @migration\nBEGIN;\n");
    sandbox.write("mended.sql", &mended.replace("version = 2;", "version = 2; COMMIT;"));
    for target in ["engine", "sqlite"] {
        let summary = sandbox.json(&format!("sweep mended.sql --target {target}"), 0);
        assert_eq!(summary["seeds"], summary["sweep"]["runs"]);
        assert_eq!(summary["inconclusive"], 0);
        let (faults, sweep) = (&summary["faults"], &summary["sweep"]);
        assert_eq!(faults["process_kill"], sweep["points"]["all"]);
        assert_eq!(sweep["errors"]["tried"], sweep["errors"]["all"]);
        for kind in
            ["read_error", "write_error", "sync_error", "short_write", "disk_full", "torn_write"]
        {
            assert!(number(&faults[kind]) > 0, "{target}: {kind}");
        }
    }
}

#[test]
fn plain_scripts_and_cases_are_held_to_the_promises_of_the_database() {
    let sandbox = Sandbox::new();
    sandbox.write("case.json", r#"{"format": 1, "steps": [{"sql": "CREATE TABLE t(a)"}]}"#);
    assert!(number(&sandbox.json("sweep case.json", 0)["faults"]["power_loss"]) > 0);
    sandbox.write("plain.sql", "PRAGMA synchronous = OFF; CREATE TABLE t(a); CREATE TABLE u(b);");
    let summary = sandbox.json("sweep plain.sql --fail-fast --no-shrink", 1);
    assert!(text(&only_failure(&summary)["message"]).contains("The cause is synchronous=OFF"));
    sandbox.write(
        "plain.sql",
        "CREATE TABLE t(a DEFAULT (total_changes()));\nINSERT INTO t DEFAULT VALUES;",
    );
    sandbox.refuses("sweep plain.sql", "plain.sql:2: the statement calls total_changes() through");
}

#[test]
fn a_migration_that_fails_by_itself_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("migration.sql", &MIGRATION.replace("bo@example", "ada@example"));
    sandbox.refuses("sweep migration.sql", "migration.sql:13: UNIQUE constraint failed");
}

const SWEEP: &str = "sweep up.sql --from app.db --runs 40 --fail-fast -j1";

fn migrating(more: &str, script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let table =
        "CREATE TABLE t (id INTEGER PRIMARY KEY, a); INSERT INTO t VALUES (1, 'x'), (2, 'y');";
    sandbox.execute("app.db", &format!("{table} {more}"));
    sandbox.write("up.sql", script);
    sandbox
}

#[test]
fn a_migration_may_hold_any_sql_and_upkeep_is_no_second_step() {
    for script in [
        "CREATE TEMP TABLE k AS SELECT * FROM t; BEGIN; DELETE FROM t; INSERT INTO t SELECT id + 5, a FROM k; COMMIT;",
        "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 1; UPDATE t SET a = randomblob(9); REINDEX; VACUUM;",
        "VACUUM INTO 'backup.db'; CREATE INDEX i ON t (a); PRAGMA optimize; ANALYZE;",
        "PRAGMA page_size = 8192; VACUUM; PRAGMA locking_mode = EXCLUSIVE; DELETE FROM t;",
        "BEGIN; CREATE VIRTUAL TABLE f USING fts5(a, content=t); INSERT INTO f (f) VALUES ('rebuild');
         CREATE VIRTUAL TABLE r USING rtree(id, low, high); COMMIT; INSERT INTO f (f) VALUES ('optimize');",
        "PRAGMA journal_mode = WAL;",
    ] {
        migrating("", script).says(SWEEP, 0, &[]);
    }
}

#[test]
fn a_step_that_sets_user_version_is_a_safe_place_to_stop() {
    let step =
        |column, version| format!("ALTER TABLE t ADD {column}; PRAGMA user_version = {version};");
    let (first, second) = (step("b", 1), step("c", 2));
    migrating("", &format!("BEGIN; {first} COMMIT; BEGIN; {second} COMMIT;")).says(SWEEP, 0, &[]);
    for script in [
        format!("BEGIN; {first} COMMIT; {second}"),
        format!("BEGIN; {first} COMMIT; DELETE FROM t;"),
        "PRAGMA user_version = 1; DELETE FROM t;".to_owned(),
    ] {
        migrating("", &script).says(SWEEP, 1, &["half done"]);
    }
}

#[test]
fn attached_files_are_copied_and_must_commit_as_one() {
    let script = "ATTACH 'old.db' AS old; BEGIN; INSERT INTO t (a) SELECT a FROM old.u; DELETE FROM old.u; COMMIT;";
    let sandbox = migrating("", script);
    sandbox.execute("old.db", "CREATE TABLE u (a); INSERT INTO u VALUES ('z')");
    let before = std::fs::read(sandbox.path("old.db")).unwrap();
    sandbox.says(SWEEP, 0, &["t gains 1 row", "old.db: u loses 1 row"]);
    let summary =
        sandbox.json("sweep up.sql --from app.db --pragma journal_mode=wal --fail-fast", 1);
    let failure = only_failure(&summary);
    assert_says(text(&failure["summary"]), &["its databases commit one by one"]);
    let again = sandbox.json(&format!("replay {}", text(&failure["case"])), 1);
    assert_eq!(only_failure(&again)["message"], failure["message"]);
    assert_eq!(std::fs::read(sandbox.path("old.db")).unwrap(), before);
}

#[test]
fn a_setting_that_lets_a_crash_do_harm_is_named_and_its_case_replays() {
    for setting in ["synchronous=OFF", "journal_mode=OFF"] {
        let sandbox = migrating("", &format!("PRAGMA {setting}; CREATE INDEX i ON t (a);"));
        let summary = sandbox.json(SWEEP, 1);
        let failure = only_failure(&summary);
        assert_says(text(&failure["summary"]), &[&format!("The cause is {setting}")]);
        let again = sandbox.json(&format!("replay {}", text(&failure["case"])), 1);
        assert_eq!(only_failure(&again)["message"], failure["message"]);
    }
}

#[test]
fn an_operator_is_told_of_writes_space_and_locks() {
    let script = "INSERT INTO t (a) VALUES (zeroblob(400000));";
    for (mode, copies, readers) in
        [("delete", 1, "readers are locked out for"), ("wal", 2, "readers are")]
    {
        let (sandbox, line) = (
            migrating(&format!("PRAGMA journal_mode = {mode}"), script),
            "replay up.sql --from app.db",
        );
        sandbox.says(
            line,
            0,
            &["of free space at its peak", "other writers are locked out for", readers],
        );
        let cost = &sandbox.json(line, 0)["migrations"][0]["cost"];
        for figure in ["written_bytes", "peak_extra_bytes"] {
            assert_eq!(number(&cost[figure]) / 400_000, copies, "{mode}: {cost:#}");
        }
        assert!(number(&cost["writers_out_bytes"]) > 400_000, "{cost:#}");
    }
}

#[test]
fn a_migration_that_leaves_a_search_index_behind_fails() {
    let index =
        "CREATE VIRTUAL TABLE f USING fts5(a, content='t'); INSERT INTO f (f) VALUES ('rebuild');";
    migrating(index, "UPDATE t SET a = 'z';").says(
        SWEEP,
        1,
        &["the full-text index f has drifted"],
    );
    let drifted = format!("{index} DELETE FROM t WHERE id = 1");
    migrating(&drifted, "UPDATE t SET a = 'z';").says(
        SWEEP,
        0,
        &["f doesn't match its table before"],
    );
}
