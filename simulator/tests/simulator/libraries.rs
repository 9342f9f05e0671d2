//! Other builds of SQLite as targets, and the bugs that were found in two releases.

use std::path::{Path, PathBuf};
use std::process::Command;

use simulator::case::SavedCase;
use simulator::target::{Sqlite, Target};
use simulator::{Case, Simulator};
use tempfile::TempDir;

use crate::flawed::case;
use crate::program::Sandbox;

/// The cases of `corpus/sqlite`, each with its file's name.
fn cases() -> Vec<(String, SavedCase)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../corpus/sqlite");
    let files = folder.read_dir().unwrap().map(Result::unwrap);
    let load = |it: std::fs::DirEntry| {
        (it.file_name().into_string().unwrap(), Case::load(it.path()).unwrap())
    };
    let cases = Vec::from_iter(files.map(load));
    assert!(!cases.is_empty());
    cases
}

/// The library of SQLite 3.40.1: the one that `SQLITE_3_40_1` names, or else Debian 12's.
/// Tests that need it are ignored unless asked for, and have `3_40_1` in their names.
pub fn old_release() -> PathBuf {
    let debian = || format!("/usr/lib/{}-linux-gnu/libsqlite3.so.0", std::env::consts::ARCH).into();
    let path = PathBuf::from(std::env::var_os("SQLITE_3_40_1").unwrap_or_else(debian));
    let found = Sqlite::load(&path).map_or_else(|error| error.to_string(), |it| it.name());
    assert_eq!(found, "SQLite 3.40.1", "set SQLITE_3_40_1 to the path of that release's library");
    path
}

/// Compiles C source into a shared library in `folder`, and returns why it can't be used.
fn refusal_of(folder: &TempDir, name: &str, source: &str) -> String {
    std::fs::write(folder.path().join("library.c"), source).unwrap();
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "library.c", "-o", name]).current_dir(folder);
    assert!(compiler.status().unwrap().success());
    Sqlite::load(&folder.path().join(name)).err().expect("a refusal").to_string()
}

#[test]
fn a_file_that_is_no_library_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("text.so", &"This is no library.\n".repeat(10));
    sandbox.write("folder/file", "");
    sandbox.refuses("--library missing.so", "cannot load missing.so: No such file");
    sandbox.refuses("--library text.so", "cannot load text.so: ");
    sandbox.refuses("--library folder", "cannot load folder: ");
    sandbox.refuses("--library text.so --target engine", "--library is for --target sqlite");
}

#[test]
fn a_bare_name_never_finds_the_system_library() {
    Sandbox::new().refuses("--library libsqlite3.so.0", "cannot load libsqlite3.so.0: No such");
}

#[test]
fn a_library_that_is_not_a_whole_recent_sqlite_is_refused() {
    let folder = TempDir::new().unwrap();
    let answering = |number| format!("int sqlite3_libversion_number(void) {{ return {number}; }}");
    for (name, source, words) in [
        ("other.so", "int other;".to_owned(), "has no function sqlite3_libversion_number"),
        ("part.so", answering(3_045_000), "has no function sqlite3_vfs_register"),
        ("old.so", answering(3_031_001), "is SQLite 3.31.1: it must be 3.35.0 or later"),
    ] {
        let refusal = refusal_of(&folder, name, &source);
        assert!(refusal.contains(&format!("{name} {words}")), "{refusal}");
    }
}

#[test]
fn the_cases_of_sqlite_pass_on_the_bundled_release() {
    let simulator = Simulator::new(Sqlite::bundled());
    for (name, saved) in cases() {
        let verdict = simulator.replay(&saved.case);
        assert_eq!((verdict.failure, verdict.inconclusive), (None, None), "{name}");
    }
}

#[test]
fn the_planner_error_of_the_bundled_release_raises_no_alarm() {
    let simulator = Simulator::new(Sqlite::bundled());
    let table = "CREATE TABLE t(a REAL, b ANY AS (a), c TEXT) STRICT";
    let (index, plan) = ("CREATE INDEX i ON t(b) WHERE b", "EXPLAIN SELECT b FROM t WHERE b");
    let verdict = simulator.replay(&case(&[table, index, plan]));
    assert_eq!((verdict.failure, verdict.inconclusive), (None, None));
}

#[test]
#[ignore = "needs SQLite 3.40.1"]
fn the_cases_that_name_a_check_fail_it_on_3_40_1() {
    let simulator = Simulator::new(Sqlite::load(&old_release()).unwrap());
    // That release has no concat(), and lacks the bugs that the reference can't be kept from.
    let unlike = [
        "utf-16-blob",
        "json-subtype",
        "least-real",
        "update-changes-least-integer",
        "key-check-feigns",
        "merged-column",
    ];
    for (name, saved) in
        cases().into_iter().filter(|(name, _)| !unlike.iter().any(|it| name.starts_with(it)))
    {
        let failure = simulator.replay(&saved.case).failure;
        assert_eq!(failure.map(|failure| failure.check), saved.check, "{name}");
    }
}

#[test]
#[ignore = "needs SQLite 3.40.1"]
fn the_bugs_of_3_40_1_that_harm_data_are_named() {
    let simulator = Simulator::new(Sqlite::load(&old_release()).unwrap());
    let named = cases()
        .into_iter()
        .filter_map(|(_, saved)| simulator.replay(&saved.case).failure?.known_bug);
    let mut names = Vec::from_iter(named.map(|bug| bug.name));
    names.sort();
    names.dedup();
    assert_eq!(
        names,
        ["aborted-statement-keeps-rows", "rollback-to-breaks-checksums", "wal-reset-race"]
    );
}

#[test]
#[ignore = "needs the library of SQLite 3.40.1"]
fn a_baseline_of_3_40_1_tells_new_bugs_from_inherited_ones() {
    let (sandbox, old) = (Sandbox::new(), old_release().display().to_string());
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../corpus");
    let is_inherited = |case: &str, target: &str| {
        let words = format!("replay {} {target} --baseline {old}", corpus.join(case).display());
        let summary = sandbox.json(&words, 1);
        let word = if summary["failures"][0]["baseline"]["inherited"] == true {
            "inherited"
        } else {
            "new"
        };
        assert!(sandbox.run(&words).stdout.contains(&format!("baseline  {word}: ")));
        word == "inherited"
    };
    let denying = |bug| format!("--target sqlite --deny {bug}");
    assert!(is_inherited(
        "sqlite/stale-deferral-keeps-row.json",
        &denying("stale-deferral-keeps-row")
    ));
    assert!(!is_inherited(
        "sqlite/partial-index-negative-zero.sql",
        &denying("partial-index-negative-zero")
    ));
    sandbox.refuses("--seed 1 --baseline missing.so", "cannot load missing.so");
}
