//! Runs each script under `tests/scripts/` on the engine and on SQLite, and compares the two after
//! every statement. A script holds no expected results: a new test is a new `.sql` file.
//!
//! `.connection N` on a line of its own switches to connection N, and `.reopen` closes all of them
//! and opens the files again. Rows must come in SQLite's order if the statement has ORDER BY or
//! is a pragma. At the end, SQLite checks the engine's file and compares its schema.
//!
//! `$FILE` stands for the path of each side's database, from which to name files to attach.
//!
//! `SCRIPTS=text` in the environment runs only the scripts whose path holds that text.

mod sides;

use std::fmt::Write;
use std::path::{Path, PathBuf};

use shakedown_engine::split_statement;
use sides::{Engine, Outcome, Reference};

const SCHEMA: &str = "SELECT type, name, tbl_name, sql FROM sqlite_schema ORDER BY rowid";

#[test]
fn scripts_behave_as_in_sqlite() {
    let filter = std::env::var("SCRIPTS").unwrap_or_default();
    let mut paths = scripts_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scripts"));
    paths.retain(|path| path.to_string_lossy().contains(&filter));
    assert!(!paths.is_empty(), "no script's path holds {filter:?}");
    let mut report = String::new();
    for path in paths {
        let script = std::fs::read_to_string(&path).unwrap();
        let differences = std::panic::catch_unwind(|| differences(&script));
        for difference in differences.unwrap_or_else(|_| vec![": panicked".to_owned()]) {
            writeln!(report, "{}{difference}", path.display()).unwrap();
        }
    }
    assert!(report.is_empty(), "the engine differs from SQLite:\n{report}");
}

#[test]
fn a_difference_is_reported_with_its_line() {
    let found = differences("SELECT 1;\n-- No two draws are alike.\nSELECT randomblob(16);\n");
    assert_eq!(found.len(), 1);
    assert!(found[0].starts_with(":3: SELECT randomblob(16);"), "{found:?}");
}

fn scripts_in(folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            paths.extend(scripts_in(&path));
        } else if path.extension().is_some_and(|extension| extension == "sql") {
            paths.push(path);
        }
    }
    paths.sort();
    paths
}

/// Runs a script on both sides, and describes each difference as `:LINE: …`.
pub fn differences(script: &str) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let (ours, theirs) = (folder.path().join("engine.db"), folder.path().join("sqlite.db"));
    let (mut engine, mut reference) = (Engine::new(&ours), Reference::new(&theirs));
    let mut found = Vec::new();
    let mut connection = 0;
    for (line, command) in commands(script) {
        if let Some(number) = command.strip_prefix(".connection") {
            connection = number.trim().parse().expect("a connection's number");
        } else if command == ".reopen" {
            (engine, reference) = (Engine::new(&ours), Reference::new(&theirs));
        } else {
            let outcomes = [engine.run(connection, command), reference.run(connection, command)];
            found.extend(compare(command, outcomes).map(|text| format!(":{line}: {text}")));
        }
    }
    if !found.is_empty() {
        return found;
    }
    (engine, reference) = (Engine::new(&ours), Reference::new(&theirs));
    let checks = ["PRAGMA integrity_check", "PRAGMA schema_version", SCHEMA];
    let expected = checks.map(|sql| reference.run(0, sql));
    let by_engine = checks.map(|sql| engine.run(0, sql));
    drop(engine);
    let mut judge = Reference::new(&ours);
    let by_sqlite = checks.map(|sql| judge.run(0, sql));
    for (reader, outcomes) in [("the engine", by_engine), ("SQLite", by_sqlite)] {
        for ((sql, outcome), expected) in checks.iter().zip(outcomes).zip(&expected) {
            let difference = compare(sql, [outcome, expected.clone()]);
            found.extend(
                difference.map(|text| format!(": at the end, as {reader} reads our file: {text}")),
            );
        }
    }
    found
}

/// The statements and dot commands, each with its line number.
fn commands(script: &str) -> Vec<(usize, &str)> {
    let mut commands = Vec::new();
    let mut rest = script.trim_start();
    while !rest.is_empty() {
        let line = script[..script.len() - rest.len()].matches('\n').count() + 1;
        let is_comment = rest.starts_with("--");
        let whole_line = is_comment || rest.starts_with('.');
        let split = if whole_line { rest.split_once('\n') } else { split_statement(rest) };
        let (command, after) = split.unwrap_or((rest, ""));
        if !is_comment {
            commands.push((line, command.trim_end()));
        }
        rest = after.trim_start();
    }
    commands
}

fn compare(sql: &str, mut outcomes: [Outcome; 2]) -> Option<String> {
    let upper = sql.to_ascii_uppercase();
    let is_ordered = upper.contains("ORDER BY")
        || (upper.starts_with("PRAGMA") && !upper.contains("FOREIGN_KEY_CHECK"));
    for outcome in &mut outcomes {
        if !is_ordered {
            outcome.rows.sort();
        }
        // SQLite's ALTER TABLE shows the columns of the queries that it runs inside.
        if upper.starts_with("ALTER") {
            outcome.columns.clear();
        }
    }
    if outcomes[0].rows.len() == outcomes[1].rows.len() {
        let [ours, theirs] = &mut outcomes;
        let pairs = ours.rows.drain(..).zip(theirs.rows.drain(..));
        (ours.rows, theirs.rows) = pairs.filter(|(ours, theirs)| ours != theirs).unzip();
    }
    let [ours, theirs] = outcomes.map(Outcome::into_parts);
    let mut text = String::new();
    for ((part, ours), (_, theirs)) in
        ours.iter().zip(&theirs).filter(|(ours, theirs)| ours != theirs)
    {
        write!(text, "\n    {part}\n      engine: {ours}\n      SQLite: {theirs}").unwrap();
    }
    (!text.is_empty()).then(|| format!("{sql}{text}"))
}
