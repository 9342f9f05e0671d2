//! Turso as a target, and its bugs in the corpus.

use std::fs;
use std::path::Path;

use simulator::case::SavedCase;
use simulator::target::{Engine, Sqlite};
use simulator::{Case, Simulator};

fn bugs() -> Vec<(String, SavedCase)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../corpus/turso");
    let load = |path: &Path| {
        (path.file_name().unwrap().to_string_lossy().into_owned(), Case::load(path).unwrap())
    };
    let bugs = Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| load(&it.unwrap().path())));
    assert!(!bugs.is_empty());
    bugs
}

#[test]
fn its_bugs_are_not_in_the_other_targets() {
    for simulator in [Simulator::new(Engine::default()), Simulator::new(Sqlite::bundled())] {
        for (name, saved) in bugs() {
            let verdict = simulator.replay(&saved.case);
            let target = simulator.target_name();
            assert_eq!((verdict.failure, verdict.inconclusive), (None, None), "{name}, {target}");
        }
    }
}

#[cfg(not(feature = "turso"))]
#[test]
fn a_build_without_it_says_how_to_get_it() {
    crate::program::Sandbox::new().refuses("--target turso --seed 1", "--features turso");
}

#[cfg(feature = "turso")]
mod built_in {
    use simulator::target::Turso;
    use simulator::{Feature, Recipe, Simulator};

    use crate::flawed::case;

    #[test]
    fn each_bug_still_fails_its_check() {
        let simulator = Simulator::new(Turso::new());
        for (name, saved) in super::bugs() {
            let failed = simulator.replay(&saved.case).failure.map(|failure| failure.check);
            assert!(failed.is_some() && failed == saved.check, "{name}: {failed:?}");
        }
    }

    /// The log's times, and `'now'`, match the reference's only if Turso is on the simulated clock.
    #[test]
    fn a_sound_change_log_passes() {
        let verdict = Simulator::new(Turso::new()).replay(&case(&[
            "CREATE TABLE t(id INTEGER PRIMARY KEY, a)",
            "PRAGMA capture_data_changes_conn('full')",
            "INSERT INTO t VALUES (1, datetime('now')), (2, 'two')",
            "BEGIN",
            "UPDATE t SET id = 3 WHERE id = 2",
            "DELETE FROM t WHERE id = 1",
            "COMMIT",
            "BEGIN",
            "INSERT INTO t VALUES (4, 'undone')",
            "ROLLBACK",
            "1: INSERT INTO t VALUES (5, 'not captured')",
        ]));
        assert_eq!((verdict.failure, verdict.inconclusive), (None, None));
    }

    /// A worker may open no real file, and Turso opens its TEMP database for this.
    #[test]
    fn a_worker_can_begin_an_immediate_transaction() {
        let sandbox = crate::program::Sandbox::new();
        sandbox.write("a.sql", "BEGIN IMMEDIATE; CREATE TABLE t(a); COMMIT;");
        assert_eq!(sandbox.json("replay a.sql --target turso", 0)["statements"], 3);
    }

    #[test]
    fn vacuum_into_makes_no_real_file() {
        let folder = tempfile::tempdir().unwrap();
        let vacuum = format!("VACUUM INTO '{}/copy.db'", folder.path().display());
        Simulator::new(Turso::new()).replay(&case(&["CREATE TABLE t(a)", &vacuum]));
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }

    #[test]
    fn generated_runs_repeat_exactly() {
        let (simulator, mut recipe) = (Simulator::new(Turso::new()), Recipe::default());
        (recipe.steps, recipe.without) = (Some(25), vec![Feature::Bulk]);
        let hashes =
            || Vec::from_iter((0..8).map(|seed| simulator.run_seed(seed, &recipe).1.trace_hash));
        assert_eq!(hashes(), hashes());
    }
}
