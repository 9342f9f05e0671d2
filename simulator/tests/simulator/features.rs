//! Switching the generator's features off.

use simulator::case::SavedCase;
use simulator::target::Engine;
use simulator::{Feature, Recipe, Simulator};

use crate::program::Sandbox;

fn cases_as_text(without: &[Feature]) -> String {
    let (simulator, mut recipe) = (Simulator::new(Engine::default()), Recipe::default());
    recipe.without = without.to_vec();
    (0..400).map(|seed| SavedCase::new(simulator.generate(seed, &recipe)).to_json()).collect()
}

#[test]
fn a_feature_that_is_off_is_never_generated() {
    let marks = [
        (Feature::Trigger, "CREATE TRIGGER"),
        (Feature::ConflictMode, " OR REPLACE"),
        (Feature::WithoutRowid, "WITHOUT ROWID"),
        (Feature::SizedType, "VARCHAR(9)"),
        (Feature::Crash, "power_loss"),
        (Feature::Overlap, "\"lead\""),
        (Feature::Rounds, "\"slot\": 9"),
    ];
    let (with, without) = (cases_as_text(&[]), cases_as_text(&marks.map(|(feature, _)| feature)));
    for (feature, mark) in marks {
        assert!(with.contains(mark) && !without.contains(mark), "{feature}");
    }
}

#[test]
fn without_shared_runs_every_case_has_one_connection() {
    let second = "\"conn\": 1";
    assert!(cases_as_text(&[]).contains(second));
    assert!(!cases_as_text(&[Feature::Shared]).contains(second));
}

#[test]
fn cases_hold_with_every_feature_off() {
    let mut recipe = Recipe::default();
    recipe.without = Feature::ALL.to_vec();
    let passed = Simulator::new(Engine::default()).run_seeds(0..5, &recipe).unwrap();
    assert!(passed.seeds == 5 && passed.statements > 0);
}

#[test]
fn the_command_line_lists_takes_and_repeats_features() {
    let sandbox = Sandbox::new();
    let listed = sandbox.run("features").stdout;
    let names = listed.lines().filter_map(|line| line.split(' ').next());
    assert_eq!(Vec::from_iter(names.map(|name| name.parse::<Feature>().unwrap())), Feature::ALL);

    sandbox.refuses("--without trigger,tiggers", "no feature is named `tiggers`");
    let ran = sandbox.run("--seed 1 --steps 5 --without trigger,view");
    assert!(ran.status == 0 && ran.stdout.contains("--without trigger,view"), "{}", ran.stdout);
}
