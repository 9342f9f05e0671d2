//! Replays the regression corpus.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use shakedown_engine::plant::Plant;
use simulator::case::SavedCase;
use simulator::target::{Engine, Mixed, Sqlite};
use simulator::{Case, Simulator};

/// A case that is longer than this wasn't shrunk.
const MOST_STEPS: usize = 30;

/// Cases of SQLite's that need what the engine refuses, or that the reference can't judge.
const BEYOND_THE_ENGINE: [&str; 21] = [
    "added-column-damages-engines-index",
    "merged-column-is-not-in-list",
    "window-total-of-infinity",
    "scans-reversed-already",
    "least-real-damages-index",
    "equal-values-in-window",
    "index-case-loses-real",
    "window-sum-stays-real",
    "key-check-feigns-corruption",
    "replace-action-feigns-corruption",
    "json-subtype-damages-index",
    "attached-file-outlives-detach",
    "failed-commit-repeats-its-error",
    "fault-in-virtual-table",
    "padded-commit-is-torn",
    "planner-error",
    "shrinking-commit",
    "timeout-skipped-after-timeout",
    "timeout-skipped-at-fetch",
    "unread-statistics-lose-commit",
    "utf-16-blob-changes-value",
];

/// Every case in a folder of the corpus, and in those below it.
fn cases(folder: &str) -> Vec<(String, SavedCase)> {
    let mut paths: Vec<PathBuf> =
        vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("../corpus").join(folder)];
    let mut cases = Vec::new();
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|it| it == "json" || it == "sql") {
            let name = path.file_stem().unwrap().to_string_lossy().into_owned();
            cases.push((name, Case::load(&path).unwrap_or_else(|error| panic!("{error}"))));
        }
    }
    assert!(!cases.is_empty());
    cases
}

#[test]
fn every_case_passes_on_the_engine() {
    let simulator = Simulator::new(Engine::default());
    let mut cases = cases("");
    let count = cases.len();
    cases.retain(|(name, _)| !BEYOND_THE_ENGINE.contains(&name.as_str()));
    assert_eq!(cases.len() + BEYOND_THE_ENGINE.len(), count);
    for (name, saved) in cases {
        let verdict = simulator.replay(&saved.case);
        if let Some(failure) = verdict.failure {
            panic!("{name} fails the check `{}`: {failure}", failure.check.name());
        }
        assert_eq!(verdict.inconclusive, None, "{name}");
    }
}

#[test]
fn the_mixed_cases_pass_on_both_engines_together() {
    let simulator = Simulator::new(Mixed::new(Engine::default(), Sqlite::bundled()));
    for (name, saved) in cases("mixed") {
        let verdict = simulator.replay(&saved.case);
        assert_eq!((verdict.failure, verdict.inconclusive), (None, None), "{name}");
    }
}

#[test]
fn the_program_passes_the_whole_corpus_without_being_told_its_targets() {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../corpus");
    let summary = crate::program::Sandbox::new().json(&format!("replay {}", corpus.display()), 0);
    assert_eq!(summary["seeds"], cases("").len());
}

#[test]
fn every_planted_case_fails_its_check_with_its_bug_on() {
    let mut rotten = Vec::new();
    for (name, saved) in cases("planted") {
        assert_eq!(saved.plant.as_ref(), Some(&name), "a case is named after its bug");
        assert!(saved.check.is_some() && saved.case.steps.len() <= MOST_STEPS, "{name}");
        let plant = Plant::named(&name).unwrap_or_else(|| panic!("{name} is no planted bug"));
        let verdict = Simulator::new(Engine::with_plant(plant)).replay(&saved.case);
        if verdict.failure.map(|failure| failure.check) != saved.check {
            rotten.push(name);
        }
    }
    assert!(rotten.is_empty(), "run: scripts/planted-bugs --update-corpus {}", rotten.join(" "));
}

#[test]
fn every_planted_bug_has_a_case() {
    let covered: BTreeSet<String> = cases("planted").into_iter().map(|(name, _)| name).collect();
    let mut missing: Vec<&str> = Plant::all().iter().map(|plant| plant.name()).collect();
    missing.retain(|&name| !covered.contains(name));
    assert!(missing.is_empty(), "run: scripts/planted-bugs --update-corpus {}", missing.join(" "));
}
