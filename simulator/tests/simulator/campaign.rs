//! Campaigns: jobs, shards, stopping, and targets that take their process down.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use serde_json::Value as Json;

use crate::program::{Ran, Sandbox, number, only_failure, text};

const SMALL: &str = "--seeds 10..33 --steps 15 --target sqlite";

fn totals(summary: &Json) -> [&Json; 5] {
    ["seeds", "statements", "trace_hash", "faults", "coverage"].map(|name| &summary[name])
}

#[test]
fn jobs_and_shards_change_no_total() {
    let sandbox = Sandbox::new();
    let whole = sandbox.json(&format!("{SMALL} --jobs 1"), 0);
    assert_eq!(whole["seeds"], 23);
    assert_eq!(totals(&sandbox.json(&format!("{SMALL} --jobs 3"), 0)), totals(&whole));
    for shard in 0..3 {
        sandbox.json(&format!("{SMALL} --shard {shard}/3 --out {shard}"), 0);
    }
    assert_eq!(totals(&sandbox.json("merge 2 0 1", 0)), totals(&whole));
    sandbox.refuses("merge 0 2", "shard 1/3 is missing");
    sandbox.refuses("merge 0 1 2 1", "shard 1/3 is repeated");
    sandbox.refuses("merge 0 1 nowhere", "nowhere/summary.json");
    sandbox.json("--seeds 10..33 --steps 5 --target sqlite --shard 2/3 --out other", 0);
    sandbox.refuses("merge 0 1 other", "different campaigns: the recipe");
}

#[test]
fn the_largest_seeds_and_empty_shards_run() {
    let sandbox = Sandbox::new();
    let last = "--seeds 18446744073709551613.. --steps 3 --target sqlite";
    assert_eq!(sandbox.json(last, 0)["seeds"], 2);
    assert_eq!(sandbox.json(&format!("{last} --shard 7/8"), 4)["seeds"], 0);
    assert_eq!(
        sandbox.json("--seed 18446744073709551615 --steps 3 --target sqlite", 0)["seeds"],
        1
    );
}

#[test]
fn a_timed_campaign_runs_consecutive_seeds() {
    let sandbox = Sandbox::new();
    let timed = sandbox.json("--seeds 0.. --time 0.3 --jobs 2 --steps 10 --target sqlite", 0);
    assert_eq!(timed["ending"], "time_up");
    let counted =
        sandbox.json(&format!("--seeds 0..{} --steps 10 --target sqlite", timed["seeds"]), 0);
    assert_eq!(totals(&counted), totals(&timed));
}

#[test]
fn one_bug_is_reported_once_also_across_shards() {
    let sandbox = Sandbox::new();
    let campaign = "--seeds 0..60 --steps 40 --plant ddl-commits";
    let summary = sandbox.json(campaign, 1);
    let failure = only_failure(&summary);
    assert!(number(&failure["count"]) > 3 && failure["count"] == summary["failed"], "{failure:#}");
    assert!(number(&failure["steps"]) <= 8 && failure["shrink_seconds"].is_f64(), "{failure:#}");
    let seed = &failure["seed"];
    let cases = sandbox.list("out").into_iter().filter(|name| name.ends_with(".json"));
    assert_eq!(Vec::from_iter(cases), [format!("{seed}.json"), "summary.json".into()]);

    for shard in 0..2 {
        sandbox.run(&format!("{campaign} --shard {shard}/2 --out {shard}"));
    }
    let merged = sandbox.json("merge 0 1 --out all", 1);
    assert_eq!(only_failure(&merged)["count"], failure["count"]);
    assert!(text(&only_failure(&merged)["case"]).starts_with("all/"));
    assert!(sandbox.read("all/report.html").contains("<th>connection"));
    sandbox.json("replay all --plant ddl-commits", 1);
}

#[test]
fn a_bug_with_many_triggers_and_symptoms_is_reported_once() {
    for plant in ["cookie-not-advanced", "schema-survives-rollback"] {
        let summary = Sandbox::new().json(&format!("--seeds 0..120 --steps 40 --plant {plant}"), 1);
        assert!(only_failure(&summary)["symptoms"][1].is_object(), "{summary:#}");
    }
}

#[test]
fn a_rare_flaw_is_not_put_down_to_a_common_one_that_fails_alike() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "app.sql",
        "CREATE TABLE t(a); INSERT INTO t VALUES (0);
        -- @transaction common
        -- @param n 1..10
        UPDATE t SET a = a + 1 WHERE :n = 1;
        -- @transaction rare
        -- @param n 1..300
        UPDATE t SET a = a + 1 WHERE :n = 1;
        -- @invariant nothing changes
        SELECT a FROM t WHERE a;",
    );
    let summary = sandbox.json("--workload app.sql --target sqlite --seeds 0..300 --steps 30", 1);
    let failures = summary["failures"].as_array().unwrap();
    assert_eq!(failures.len(), 2, "{failures:#?}");
    for (failure, name) in failures.iter().zip(["common", "rare"]) {
        let step = format!(r#""transaction": "{name}""#);
        assert!(sandbox.read(text(&failure["case"])).contains(&step), "{failure:#}");
    }
    let symptoms = failures.iter().flat_map(|it| it["symptoms"].as_array().unwrap());
    let seeds: u64 = symptoms.map(|it| number(&it["count"]) + number(&it["unexamined"])).sum();
    assert_eq!(summary["failed"], seeds);
}

#[test]
fn two_planted_bugs_each_get_a_case_of_their_own() {
    let sandbox = Sandbox::new();
    let plants = ["ddl-commits", "failed-statement-keeps-rows"];
    sandbox.json(&format!("--seeds 0..30 --steps 30 --plant {}", plants.join(",")), 1);
    for plant in plants {
        sandbox.json(&format!("replay out --plant {plant}"), 1);
    }
}

#[test]
fn a_campaign_shrinks_a_case_that_meets_a_limit() {
    let line = "--seeds 0.. --steps 25 -j1 --fail-fast --plant drop-blocks --hang-after 0.25";
    assert_eq!(only_failure(&Sandbox::new().json(line, 1))["steps"], 1);
}

#[test]
fn fail_fast_ends_an_endless_campaign() {
    let sandbox = Sandbox::new();
    let summary =
        sandbox.json("--seeds 0.. --jobs 1 --plant ddl-commits --fail-fast --no-shrink", 1);
    let failure = only_failure(&summary);
    assert_eq!(number(&failure["seeds_to_find"]), number(&failure["seed"]) + 1);
    assert_eq!(failure["seeds_to_find"], summary["seeds"]);
    assert_eq!(failure["steps"], failure["original_steps"]);
    assert!(failure["cpu_seconds_to_find"].as_f64() > Some(0.0));
}

#[test]
fn ctrl_c_keeps_and_reports_what_was_found() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("--seeds 0.. --steps 40 --plant ddl-commits --json");
    let mut child =
        command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut news = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(news.next().unwrap().unwrap().contains("fails"));
    // SAFETY: it only signals the process group that was just made, as a terminal would.
    unsafe { libc::killpg(child.id() as libc::pid_t, libc::SIGINT) };
    let ran = Ran::from(child.wait_with_output().unwrap());
    assert_eq!(ran.status, 1);
    let summary: Json = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(summary["ending"], "interrupted");
    assert_eq!(sandbox.read("out/summary.json"), ran.stdout);
    sandbox
        .json(&format!("replay {} --plant ddl-commits", text(&summary["failures"][0]["case"])), 1);
}

#[test]
fn a_target_that_dies_costs_only_its_own_seeds() {
    let sandbox = Sandbox::new();
    let campaign = |plant| sandbox.json(&format!("--seeds 0..90 --steps 25 --plant {plant}"), 1);
    let (aborted, overflowed) =
        (campaign("drop-aborts --jobs 1"), campaign("drop-overflows-stack --jobs 2"));
    assert_eq!(aborted["seeds"], 90);
    assert!((1..90).contains(&number(&aborted["failed"])));
    assert_eq!(totals(&aborted), totals(&overflowed));
    for (summary, signal) in [(aborted, "SIGABRT"), (overflowed, "SIGSEGV")] {
        for failure in summary["failures"].as_array().unwrap() {
            assert_eq!((text(&failure["check"]), number(&failure["steps"])), ("panic", 1));
            assert!(text(&failure["message"]).contains(signal), "{failure:#}");
            assert!(text(&failure["sql"]).to_uppercase().starts_with("DROP"), "{failure:#}");
        }
    }
}

#[test]
fn a_target_that_hangs_or_eats_memory_is_stopped_and_its_case_shrunk() {
    let sandbox = Sandbox::new();
    sandbox.write("case.sql", "CREATE TABLE t(x);\n.connection 1\nDROP TABLE t;");
    for (plant, check, words) in [
        ("drop-spins --hang-after 0.1", "hang", "0.1 CPU-seconds without any I/O"),
        ("drop-blocks --hang-after 0.1", "hang", "blocked its thread"),
        ("drop-eats-memory --memory-limit 128", "panic", "over 128 MiB"),
    ] {
        let replayed = sandbox.json(&format!("replay case.sql --plant {plant}"), 1);
        let failure = only_failure(&replayed);
        assert_eq!(failure["check"], check);
        let message = text(&failure["message"]);
        assert!(
            message.starts_with("step 2, connection 1") && message.contains(words),
            "{message}"
        );
        let shrunk = sandbox.json(&format!("shrink case.sql --plant {plant}"), 1);
        assert_eq!(only_failure(&shrunk)["steps"], 1);
    }
}

#[test]
fn a_statement_that_is_too_heavy_for_the_reference_too_is_no_hang() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "heavy.sql",
        "CREATE TABLE t(x);
        -- @transaction count
        INSERT INTO t WITH c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c WHERE (SELECT count(*) FROM t) > 2)
        SELECT max(x) FROM c;",
    );
    let line = "--workload heavy.sql --target engine --seeds 0..2 --hang-after 0.2";
    sandbox.says(line, 4, &["too much work, for the reference too"]);
}
