//! Tests an engine from a crate of its own. `adapter` and `disk` are all that it takes.

mod adapter;
mod disk;

use adapter::MyEngine;
use simulator::{Check, Counterexample, Recipe, Simulator};

#[test]
fn the_engine_survives_its_seeds() -> Result<(), Box<Counterexample>> {
    let simulator = Simulator::new(MyEngine { syncs: true });
    let passed = simulator.run_seeds(0..30, &Recipe::default())?;
    assert!(passed.is_complete() && passed.statements > 1000);
    Ok(())
}

/// What a bug looks like. `cargo test -p own-engine -- --nocapture` prints it.
#[test]
fn an_engine_that_never_syncs_is_caught() {
    let simulator = Simulator::new(MyEngine { syncs: false });
    let found = simulator.run_seeds(0..1000, &Recipe::default()).unwrap_err();
    println!("{found}");
    assert!(matches!(found.failure.check, Check::Durability | Check::Integrity));
    assert!(found.case.steps.len() <= 10);
    assert!(Simulator::new(MyEngine { syncs: true }).replay(&found.case).failure.is_none());
}
