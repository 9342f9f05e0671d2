//! What holds for every case that the generator can make.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use shakedown_engine::plant::Plant;
use simulator::case::SavedCase;
use simulator::target::Engine;
use simulator::{Budget, Case, Simulator};

/// Bugs that many cases meet, and that fail different checks.
const COMMON_BUGS: &[&str] =
    &["index-keeps-old-rowid", "failed-statement-keeps-rows", "overflow-pages-leak", "ddl-commits"];

/// The same cases in every run. `PROPTEST_RNG_SEED` chooses others.
fn seeded(cases: u32) -> ProptestConfig {
    let usual = ProptestConfig { failure_persistence: None, ..ProptestConfig::with_cases(cases) };
    ProptestConfig { rng_seed: RngSeed::Fixed(1), ..usual }
}

fn any_bytes() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(any::<u8>(), 0..2000)
}

fn case_of(bytes: &[u8]) -> Case {
    Simulator::new(Engine::default()).generate_from_bytes(bytes)
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_case_reads_back_as_it_was_saved(bytes in any_bytes(), note: Option<String>, seed: Option<u64>) {
        let mut saved = SavedCase::new(case_of(&bytes));
        (saved.note, saved.seed) = (note, seed);
        // An event of the whole process ignores its connection, which isn't saved.
        for step in saved.case.steps.iter_mut().filter(|step| !step.action.has_connection()) {
            step.conn = 0;
        }
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("case.json");
        fs::write(&path, saved.to_json()).unwrap();
        prop_assert_eq!(Case::load(&path).unwrap(), saved);
    }

    #[test]
    fn more_records_of_a_fuzzer_only_add_statements(start in any_bytes(), more in any_bytes()) {
        // Enough records for the set-up.
        let start = [&[0xff; 32], &start[..]].concat();
        let (short, long) = (case_of(&start), case_of(&[&start[..], &[0xff], &more].concat()));
        prop_assert_eq!(&short.settings, &long.settings);
        prop_assert!(short.steps.len() <= long.steps.len());
        // A case's last step may have been made a crash.
        for (early, late) in short.steps.iter().zip(&long.steps).rev().skip(1) {
            prop_assert_eq!(&early.action, &late.action);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 0, ..seeded(4) })]

    #[test]
    fn a_shrunk_case_is_no_larger_and_fails_the_same_check(
        bug in prop::sample::select(COMMON_BUGS),
        first_seed: u32,
        budget in 0..10_000_u64,
    ) {
        let simulator = Simulator::new(Engine::with_plant(Plant::named(bug).unwrap()));
        let failing = |seed: u64| {
            let (case, verdict) = simulator.run_seed(u64::from(first_seed) + seed, &Default::default());
            Some((case, verdict.failure?))
        };
        let (case, failure) = (0..2000).find_map(failing).expect("the bug is found");
        let shrunk = simulator.shrink(&case, &failure, Budget::of_steps(budget));
        prop_assert!(shrunk.case.steps.len() <= case.steps.len());
        let again = simulator.replay(&shrunk.case).failure;
        prop_assert_eq!(again.map(|failure| failure.check), Some(failure.check));
    }
}
