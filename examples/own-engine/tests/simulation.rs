//! Tests an engine from a crate of its own.

use std::process::Command;

use own_engine::MyEngine;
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

/// `cargo test` builds the examples too.
#[test]
fn the_engine_has_the_whole_program() {
    let program =
        std::env::current_exe().unwrap().parent().unwrap().with_file_name("examples/campaign");
    let folder = tempfile::tempdir().unwrap();
    let run = |words: &str, variable: &str| {
        let mut command = Command::new(&program);
        let output = command
            .args(words.split(' '))
            .env(variable, "1")
            .current_dir(&folder)
            .output()
            .unwrap();
        (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    for shard in ["0/2 --out a", "1/2 --out b"] {
        assert_eq!(run(&format!("--seeds 0..20 --jobs 2 --shard {shard}"), "SYNC").0, Some(0));
    }
    assert!(run("merge a b", "SYNC").1.contains("PASSED 20 seeds on my engine"));

    let (status, report) = run("--seeds 0..1000 --fail-fast --no-shrink", "NEVER_SYNC");
    let replay = report
        .lines()
        .find_map(|line| Some(line.split_once("campaign replay ")?.1))
        .expect(&report);
    assert!(status == Some(1) && folder.path().join("out/report.html").exists());
    assert_eq!(run(&format!("replay {replay}"), "NEVER_SYNC").0, Some(1));
    assert_eq!(run(&format!("replay {replay}"), "SYNC").0, Some(0));
    assert_eq!(run("--plant ddl-commits", "SYNC").0, Some(2));
}
