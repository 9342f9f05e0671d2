//! PASSED, FAILED and INCOMPLETE, and the defaults under which a user's own SQL is tested.

use serde_json::{Value as Json, json};

use crate::program::{Sandbox, assert_says, number, text};

const TABLE: &str =
    "CREATE TABLE t (id INTEGER PRIMARY KEY, n NOT NULL); INSERT INTO t VALUES (1, 0);\n";
const ADD: &str = "-- @transaction add\nINSERT INTO t (n) VALUES (1);\n";
const CAMPAIGN: &str = "--workload app.sql --seeds 0..6 -j1";

fn with(workload: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("app.sql", workload);
    sandbox
}

#[track_caller]
fn only_gap(summary: &Json) -> &Json {
    assert_eq!(summary["verdict"], "incomplete");
    assert_eq!(summary["untested"].as_array().unwrap().len(), 1, "{:#}", summary["untested"]);
    &summary["untested"][0]
}

#[test]
fn each_report_has_the_verdict() {
    let broken = "-- @invariant there is one row\nSELECT * FROM t WHERE id > 1;";
    let stuck = "-- @transaction stuck\nINSERT INTO t (n) VALUES (NULL);";
    for (rest, status, word, counts) in [
        ("", 0, "PASSED", r#"failures="0" errors="0""#),
        (broken, 1, "FAILED", r#"failures="1" errors="0""#),
        (stuck, 4, "INCOMPLETE", r#"failures="0" errors="1""#),
    ] {
        let sandbox = with(&format!("{TABLE}{ADD}{rest}"));
        sandbox.says(&format!("{CAMPAIGN} --fail-fast --out out"), status, &[word]);
        let lower = word.to_lowercase();
        assert_says(&sandbox.read("out/summary.json"), &[&format!(r#""verdict": "{lower}""#)]);
        assert_says(&sandbox.read("out/report.html"), &[&format!(">{word}</span>")]);
        assert_says(
            &sandbox.read("out/junit.xml"),
            &[counts, &format!(r#"name="verdict" value="{lower}""#)],
        );
        if status == 4 {
            let words = ["stuck never committed", "Mend that statement", "busy-error"];
            assert_says(&sandbox.read("out/report.html"), &words);
            assert_says(&sandbox.read("out/junit.xml"), &words);
        }
    }
}

#[test]
fn a_transaction_that_never_commits_is_named_with_the_reason() {
    for (body, words) in [
        (
            "INSERT INTO t (n) VALUES (NULL);",
            "failed with `NOT NULL constraint failed: t.n` (app.sql:5)",
        ),
        ("-- @require\nUPDATE t SET n = 1 WHERE id = -1;", "given up at app.sql:6"),
        ("SELECT n FROM t WHERE 0;\nUPDATE t SET n = :n;", "given up at app.sql:6"),
        ("BEGIN; UPDATE t SET n = 1 WHERE id = -1; COMMIT;", "its writes met no row"),
    ] {
        let sandbox = with(&format!("{TABLE}{ADD}-- @transaction stuck\n{body}"));
        for line in [CAMPAIGN, "replay app.sql"] {
            assert_says(
                text(&only_gap(&sandbox.json(line, 4))["what"]),
                &["stuck never committed", words],
            );
        }
    }
    let sandbox = with(&format!("{TABLE}-- @migration\nBEGIN; DELETE FROM t; ROLLBACK;"));
    sandbox.says("sweep app.sql -j1", 4, &["migration never committed: it ends with ROLLBACK"]);
}

#[test]
fn reads_rollbacks_views_and_picky_values_count_as_tested() {
    let sandbox = with(&format!(
        "{TABLE}CREATE VIEW v AS SELECT n FROM t;
        CREATE TRIGGER through INSTEAD OF INSERT ON v BEGIN INSERT INTO t (n) VALUES (new.n); END;
        -- @transaction read
        SELECT * FROM t;
        -- @transaction undo
        BEGIN IMMEDIATE; DELETE FROM t; ROLLBACK;
        -- @transaction view
        INSERT INTO v VALUES (1);
        -- @transaction picky
        -- @param id 1..5
        -- @require
        UPDATE t SET n = 7 WHERE id = :id AND id = 1;"
    ));
    let transactions = &sandbox.json(CAMPAIGN, 0)["transactions"];
    assert!(
        number(&transactions["undo"]["rolled_back"]) > 0
            && number(&transactions["picky"]["given_up"]) > 0
    );
    sandbox.says("replay app.sql", 0, &["picky  1 committed, 0 given up, 0 failed"]);
}

#[test]
fn busy_errors_that_no_timeout_cures_are_named_with_the_cure() {
    let body = "SELECT n FROM t WHERE id = 1;\nUPDATE t SET n = :n + 1; COMMIT;";
    for mode in ["wal", "delete"] {
        let line = format!("{CAMPAIGN} --pragma journal_mode={mode}");
        let sandbox = with(&format!("{TABLE}-- @transaction count\nBEGIN;\n{body}"));
        sandbox.says(
            &line,
            0,
            &["app.sql:5: count had", "BEGIN IMMEDIATE", "by `database is locked`"],
        );
        sandbox
            .write("app.sql", &format!("{TABLE}-- @transaction count\nBEGIN IMMEDIATE;\n{body}"));
        let printed = sandbox.says(&line, 0, &["by `database is locked`"]);
        assert!(!printed.contains("can cure"), "{printed}");
    }
}

#[test]
fn an_invariant_that_can_never_give_a_row_is_warned_of() {
    let invariants = "-- @invariant a\nSELECT * FROM t WHERE \"m\" < 0;\n-- @invariant b\nSELECT * FROM t WHERE n = NULL;";
    let words = ["app.sql:5: \"m\" names no column", "app.sql:7: a comparison with NULL"];
    with(&format!("{TABLE}{ADD}{invariants}")).says(CAMPAIGN, 0, &words);
}

#[test]
fn shards_are_judged_by_their_sum() {
    // A shard of one step runs only one of the two transactions.
    let sandbox = with(&format!("{TABLE}{ADD}-- @transaction read\nSELECT * FROM t;"));
    let line = "--workload app.sql --seeds 0..8 --steps 1 -j1";
    for shard in 0..8 {
        sandbox.json(&format!("{line} --shard {shard}/8 --out {shard}"), 4);
    }
    let merged = sandbox.json("merge 0 1 2 3 4 5 6 7", 0);
    assert_eq!(merged["transactions"], sandbox.json(line, 0)["transactions"]);
    let partial = sandbox.json("merge 0 1 2 3 4 5 6 --out partial", 2);
    assert_says(&partial["untested"].to_string(), &["shard 7/8 is missing"]);
    assert_eq!(sandbox.json("merge partial", 2)["verdict"], "incomplete");
}

#[test]
fn results_of_the_first_release_get_a_verdict_by_their_counts() {
    let sandbox = Sandbox::new();
    let stored = include_str!("../stored/0.1.0/summary.json");
    let merge = |changes: Json, status| {
        let mut summary: Json = serde_json::from_str(stored).unwrap();
        let passing = json!({"failed": 0, "failures": [], "seeds": 200, "ending": "complete"});
        for (name, value) in [passing, changes].iter().flat_map(|it| it.as_object().unwrap()) {
            summary[name] = value.clone();
        }
        summary["plan"]["range"] = json!({"start": 0, "end": 200});
        sandbox.write("old/summary.json", &summary.to_string());
        sandbox.json("merge old", status)
    };
    assert_eq!(merge(json!({"inconclusive": 2}), 0)["verdict"], "passed");
    assert_eq!(only_gap(&merge(json!({"inconclusive": 3}), 4))["kind"], "inconclusive");
    merge(json!({"seeds": 50, "ending": "time_up"}), 0);
    let interrupted = merge(json!({"seeds": 50, "ending": "interrupted"}), 4);
    assert_eq!(only_gap(&interrupted)["what"], "150 of 200 seeds never ran");
}

#[test]
fn a_sweep_that_is_cut_short_is_incomplete() {
    let sandbox = with(&format!("{TABLE}-- @migration\nDELETE FROM t;"));
    let summary = sandbox.json("sweep app.sql --time 0.000001 -j1", 4);
    assert_says(&only_gap(&summary).to_string(), &["runs never ran", "more --time"]);
}

#[test]
fn a_file_that_tests_nothing_does_not_pass() {
    let sandbox = Sandbox::new();
    sandbox.write("good.sql", "CREATE TABLE t (a);");
    sandbox.write("empty.json", r#"{"format": 1, "steps": []}"#);
    let summary = sandbox.json("replay good.sql empty.json", 4);
    assert_eq!(only_gap(&summary)["what"], "empty.json: no statement was checked");
    assert_eq!(
        [&summary["replayed"][0]["passed"], &summary["replayed"][1]["passed"]],
        [true, false]
    );
    for (script, words) in [
        ("PRAGMA synchronous = FULL;", "no statement was checked"),
        (
            "SELECT 1;\nALTER TABLE users ADD age;",
            "up.sql:2 never runs, even without faults: no such table",
        ),
        ("BEGIN; CREATE TABLE t (a);", "up.sql ends in a transaction that never commits"),
    ] {
        sandbox.write("up.sql", script);
        sandbox.says("sweep up.sql -j1", 4, &[words]);
    }
}

#[test]
fn own_sql_runs_on_sqlite_in_the_mode_of_its_file() {
    let sandbox = with(&format!("{TABLE}{ADD}"));
    sandbox.write("plain.sql", "CREATE TABLE t (a);");
    sandbox.write("up.sql", "CREATE TABLE u (a);");
    for mode in ["wal", "delete"] {
        let script = format!("PRAGMA journal_mode = {mode}; CREATE TABLE mine (a);");
        sandbox.execute(&format!("{mode}.db"), &script);
    }
    for (line, target, mode) in [
        (CAMPAIGN, "SQLite", "delete"),
        ("--workload app.sql --seed 2 --out saved", "SQLite", "delete"),
        ("replay saved/2.json", "SQLite", "delete"),
        ("replay app.sql", "SQLite", "delete"),
        ("sweep plain.sql -j1", "SQLite", "delete"),
        ("replay up.sql --from wal.db", "SQLite", "wal"),
        ("replay up.sql --from delete.db", "SQLite", "delete"),
        ("--from wal.db --seed 1 --steps 9", "SQLite", "wal"),
        ("--from delete.db --seed 1 --steps 9", "SQLite", "delete"),
        ("replay app.sql --target engine", "engine", "delete"),
        ("replay plain.sql", "engine", "wal"),
    ] {
        sandbox.says(line, 0, &[&format!(" on {target}"), &format!("journal_mode={mode}")]);
    }
    sandbox.says("replay plain.sql app.sql", 0, &["on engine and SQLite"]);
    sandbox.says(
        &format!("{CAMPAIGN} --target engine"),
        0,
        &["--workload app.sql --target engine"],
    );
}

const FAMILY: &str = "CREATE TABLE parent (id INTEGER PRIMARY KEY);
    CREATE TABLE child (parent REFERENCES parent ON DELETE CASCADE);
    INSERT INTO parent VALUES (1); INSERT INTO child VALUES (1);\n";

#[test]
fn a_workload_that_does_not_state_foreign_keys_is_tried_both_ways() {
    let dump = format!("PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;\n{FAMILY}COMMIT;\n");
    let clear = "-- @transaction clear\nDELETE FROM parent;\n-- @invariant it holds\n";
    let (kept, sound) =
        ("SELECT 1 WHERE NOT EXISTS (SELECT * FROM child);", "PRAGMA foreign_key_check;");
    for (setup, invariant, status) in [
        (FAMILY.to_owned(), kept, 1),
        (FAMILY.to_owned(), sound, 1),
        (dump.clone(), kept, 1),
        (format!("PRAGMA foreign_keys = ON;\n{dump}"), kept, 1),
        (format!("PRAGMA foreign_keys = ON;\n{dump}"), sound, 0),
        (format!("PRAGMA foreign_keys = OFF;\n{FAMILY}"), kept, 0),
    ] {
        with(&format!("{setup}{clear}{invariant}")).says(
            &format!("{CAMPAIGN} --no-shrink"),
            status,
            &[],
        );
    }
    let sandbox = with(&format!("{FAMILY}-- @transaction stray\nINSERT INTO child VALUES (2);"));
    sandbox.says(CAMPAIGN, 4, &["with foreign_keys=on, stray never committed"]);
}

#[test]
fn settings_that_contradict_each_other_are_refused() {
    let sandbox =
        with(&format!("PRAGMA synchronous = 2;\nPRAGMA synchronous = 'Full';\n{TABLE}{ADD}"));
    sandbox.says("replay app.sql", 0, &[]);
    sandbox
        .refuses("--pragma busy_timeout=1 --pragma BUSY_TIMEOUT=2", "contradicts busy_timeout=1");
    sandbox.write("up.sql", "PRAGMA synchronous = OFF;\nDELETE FROM t;");
    sandbox.refuses(
        "replay up.sql --workload app.sql",
        "up.sql:1: synchronous=OFF contradicts synchronous=Full (app.sql:2)",
    );
    sandbox.says(
        "replay up.sql --workload app.sql --pragma synchronous=extra",
        0,
        &["synchronous=extra"],
    );
    sandbox.write(
        "app.sql",
        &format!("PRAGMA recursive_triggers = ON;\n{TABLE}PRAGMA recursive_triggers(0);\n{ADD}"),
    );
    sandbox.refuses(CAMPAIGN, "app.sql:3: recursive_triggers=0 contradicts");
    sandbox.write(
        "plain.sql",
        "PRAGMA foreign_keys = ON;\nPRAGMA foreign_keys = OFF;\nCREATE TABLE t (a);",
    );
    sandbox.refuses("sweep plain.sql", "plain.sql:2: foreign_keys=OFF contradicts");
    sandbox.execute("app.db", "CREATE TABLE t (a)");
    sandbox.refuses(
        "--from app.db --pragma page_size=512",
        "contradicts app.db, whose pages have 4096 bytes",
    );
}

#[test]
fn a_line_that_looks_like_a_directive_and_is_not_is_refused() {
    let sandbox = Sandbox::new();
    let write =
        |lines: &str| sandbox.write("app.sql", &format!("{TABLE}{ADD}{lines}\nSELECT 1 WHERE 0;"));
    for lines in [
        "--- @invariant empty",
        "/* @invariant empty */",
        "/*\n * @Invariant empty\n */",
        "/* -- @invariant empty */",
        "-- -- @invariant empty",
        "# @invariant empty",
        "// @invariant empty",
        "— @invariant empty",
        "@invariant empty",
        "--! @invariants empty",
        "-- @ invariant empty",
        "-- @invarient empty",
        "-- invariant: it is empty",
        "-- transaction other",
        "-- weight 3",
        "-- @transaction other @weight 3",
        "-- @weight 2\n-- @weight 3",
        "/* the rest is hidden",
    ] {
        write(lines);
        for line in [CAMPAIGN, "sweep app.sql", "replay app.sql"] {
            sandbox.refuses(line, "error: app.sql:");
        }
    }
    sandbox.write("plain.sql", "CREATE TABLE t (a);\n--- @migration\nDROP TABLE t;");
    sandbox.refuses("replay plain.sql", "plain.sql:2:1: this looks like a directive");
    for lines in [
        "/* @author Ada, ada@example.com */",
        "-- the @invariant below is about money",
        "-- Transaction that adds a row",
        "-- -- @invariant switched off\n-- SELECT * FROM t;",
        "/*\n-- @invariant switched off\nSELECT * FROM t;\n*/",
        "SELECT '\n--- @invariant in a string';",
    ] {
        write(lines);
        sandbox.says("replay app.sql", 0, &[]);
    }
    // A saved case means what it meant.
    let lines = [TABLE, ADD, "--- @invariant empty", "SELECT * FROM t;"];
    let application = json!({"workload": {"name": "app.sql", "lines": lines}});
    let case = json!({"format": 1, "steps": [{"transaction": "add"}], "application": application});
    sandbox.write("case.json", &case.to_string());
    sandbox.says("replay case.json", 0, &[]);
}
