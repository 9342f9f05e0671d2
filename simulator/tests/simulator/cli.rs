//! The command line: single seeds, saved cases, and mistakes.

use shakedown_engine::plant::Plant;
use simulator::Coverage;
use simulator::case::FaultKind;

use crate::program::{ROLLED_BACK_TABLE, Ran, Sandbox, number, only_failure, text};

#[test]
fn a_passing_seed_prints_its_verdict_and_leaves_no_files() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run("--seed 7 --target sqlite --steps 30");
    assert_eq!(ran.status, 0, "{}", ran.stdout);
    for words in [
        "PASSED seed 7 on SQLite",
        "faults",
        "durability",
        "shakedown --seed 7 --steps 30 --target sqlite",
    ] {
        assert!(ran.stdout.contains(words), "{}", ran.stdout);
    }
    assert!(sandbox.list("").is_empty());
}

#[test]
fn without_a_seed_the_printed_command_repeats_the_run() {
    let sandbox = Sandbox::new();
    let field = |ran: &Ran, label: &str| {
        ran.stdout
            .lines()
            .find_map(|line| Some(line.trim().strip_prefix(label)?.trim().to_owned()))
            .unwrap()
    };
    let first = sandbox.run("--target sqlite --steps 10");
    let second = sandbox.run(field(&first, "repeat").strip_prefix("shakedown").unwrap());
    assert_eq!(field(&first, "trace"), field(&second, "trace"));
}

#[test]
fn json_has_every_fault_and_counter() {
    let summary = Sandbox::new().json("--seed 1 --target sqlite --steps 5", 0);
    assert_eq!(summary["seeds"], 1);
    assert_eq!(summary["failures"], serde_json::json!([]));
    assert!(summary["statements"].is_u64() && summary["inconclusive"].is_u64());
    assert!(FaultKind::ALL.iter().all(|kind| summary["faults"][kind.name()].is_u64()));
    assert!(Coverage::default().iter().all(|(name, _)| summary["coverage"][name].is_u64()));
}

#[test]
fn a_seed_has_one_trace_hash_alone_in_a_campaign_and_replayed() {
    let sandbox = Sandbox::new();
    let hash =
        |line: &str| sandbox.json(&format!("{line} --target sqlite"), 0)["trace_hash"].clone();
    let alone = hash("--seed 7 --out saved");
    assert_eq!(hash("--seeds 7..8"), alone);
    assert_eq!(hash("replay saved/7.json"), alone);
    assert_eq!(hash("replay saved"), alone);
    assert_ne!(hash("--seed 8"), alone);
}

#[test]
fn pragmas_reach_the_settings() {
    let sandbox = Sandbox::new();
    let pragmas = "--pragma journal_mode=DELETE --pragma page_size=1024 --pragma secure_delete=on";
    sandbox.json(&format!("--seed 3 --steps 10 --target sqlite --out saved {pragmas}"), 0);
    let case: serde_json::Value = serde_json::from_str(&sandbox.read("saved/3.json")).unwrap();
    assert_eq!(case["settings"]["journal_mode"], "delete");
    assert_eq!(case["settings"]["page_size"], 1024);
    assert!(case["settings"]["pragmas"].as_array().unwrap().contains(&"secure_delete=on".into()));
}

#[test]
fn a_failure_says_where_and_what() {
    let sandbox = Sandbox::new();
    sandbox.write("case.sql", "CREATE TABLE t(x UNIQUE);\n.connection 2\nBEGIN; INSERT INTO t VALUES (7), (7); SELECT x FROM t;");
    assert_eq!(sandbox.run("replay case.sql").status, 0);
    let ran = sandbox.run("replay case.sql --plant failed-statement-keeps-rows");
    assert_eq!(ran.status, 1);
    for words in
        ["step 4, connection 2", "expected", "got       7", "replay case.sql --plant failed-"]
    {
        assert!(ran.stdout.contains(words), "{}", ran.stdout);
    }
}

#[test]
fn shrink_saves_a_smaller_case_and_a_script_that_both_fail() {
    let sandbox = Sandbox::new();
    let plant = "--plant schema-survives-rollback";
    sandbox.write("long.sql", ROLLED_BACK_TABLE);
    let summary = sandbox.json(&format!("shrink long.sql {plant}"), 1);
    let failure = only_failure(&summary);
    assert!(number(&failure["steps"]) <= 4);
    assert_eq!(sandbox.read("long.sql"), ROLLED_BACK_TABLE);
    for file in [text(&failure["case"]), text(&failure["script"])] {
        let replayed = sandbox.json(&format!("replay {file} {plant}"), 1);
        assert_eq!(only_failure(&replayed)["check"], failure["check"]);
    }
    assert!(sandbox.run("shrink long.sql").stdout.contains("nothing to shrink"));
}

#[test]
fn a_run_that_cannot_be_judged_is_listed_with_its_reason() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "open.sql",
        "CREATE TABLE t(x); INSERT INTO t
        WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
        SELECT i FROM n WHERE random() > 0;",
    );
    let summary = sandbox.json("replay open.sql", 4);
    assert_eq!(summary["inconclusive"], 1);
    assert_eq!(summary["inconclusive_runs"][0]["case"], "open.sql");
    assert!(
        sandbox
            .run("replay open.sql")
            .stdout
            .contains(text(&summary["inconclusive_runs"][0]["reason"]))
    );
}

#[test]
fn bugs_lists_one_a_line_name_first() {
    let listing = Sandbox::new().run("bugs").stdout;
    let names = listing.lines().map(|line| line.split(' ').next().unwrap());
    assert!(names.eq(Plant::all().iter().map(|plant| plant.name())));
}

#[test]
fn mistakes_are_named() {
    let sandbox = Sandbox::new();
    sandbox.write("cut.json", "{\"format\": 1,\n \"steps\": [");
    sandbox.write("empty/readme.txt", "");
    for (line, words) in [
        ("--seeds 5", "A..B"),
        ("--seeds 5..5", "holds no seed"),
        ("--seed 1 --seeds 0..4", "cannot be used with"),
        ("--seeds 0..9 --shard 2/2", "counted from 0"),
        ("--seeds 0..9 --jobs 0", "from 1 to"),
        ("--time nan", "number of seconds"),
        ("--plant nonsense", "no bug is named `nonsense`"),
        ("--target sqlite --plant ddl-commits", "--plant is for"),
        ("--library ./nowhere.so", "nowhere.so"),
        ("--pragma page_size=1000", "power of two"),
        ("--pragma journal_mode", "NAME=VALUE"),
        ("--seed 1 replay cut.json", "don't go before"),
        ("replay missing.json", "missing.json"),
        ("replay cut.json", "cut.json:2:"),
        ("replay empty", "holds no .json case"),
        ("--seed 1 --out cut.json/below", "can't write to cut.json/below"),
    ] {
        sandbox.refuses(line, words);
    }
}

#[test]
fn a_closed_pipe_leaves_the_verdict_and_a_full_disk_is_an_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    // A child that another test is just starting may hold the reading end for a moment.
    drop(reader);
    while std::io::Write::write(&mut &writer, b"?").is_ok() {
        std::thread::yield_now();
    }
    let ran = Ran::from(Sandbox::new().command("bugs").stdout(writer).output().unwrap());
    assert_eq!((ran.status, ran.stderr.as_str()), (0, ""));
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let ran = Ran::from(Sandbox::new().command("bugs").stdout(full).output().unwrap());
    assert_eq!(ran.status, 2);
    assert!(ran.stderr.starts_with("error: can't write to standard output"), "{}", ran.stderr);
}

#[test]
fn bash_completes_subcommands_and_options() {
    let sandbox = Sandbox::new();
    let script = sandbox.run("completions bash").stdout;
    for (word, whole) in [("rep", "replay"), ("--no-sh", "--no-shrink")] {
        let ask = format!(
            "COMP_WORDS=(shakedown {word}); COMP_CWORD=1; _shakedown shakedown {word} shakedown"
        );
        let mut bash = std::process::Command::new("bash");
        bash.arg("-c").arg(format!("{script}\n{ask}; echo \"${{COMPREPLY[@]}}\""));
        assert_eq!(Ran::from(bash.output().unwrap()).stdout.trim(), whole);
    }
}

#[test]
fn colour_is_only_for_those_who_want_it() {
    let sandbox = Sandbox::new();
    let has_colour = |variables: &[&str]| {
        let mut command = sandbox.command("--seed 1 --steps 3 --target sqlite");
        command
            .envs(variables.iter().map(|name| (name, "1")))
            .output()
            .unwrap()
            .stdout
            .contains(&0x1b)
    };
    assert!(!has_colour(&[]));
    assert!(has_colour(&["CLICOLOR_FORCE"]));
    assert!(!has_colour(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn a_long_script_takes_memory_in_line_with_its_length() {
    let sandbox = Sandbox::new();
    let rows = (0..6000).map(|id| format!("INSERT INTO t VALUES ({id}, zeroblob(900));\n"));
    let script =
        "CREATE TABLE t (a INTEGER PRIMARY KEY, b);\n".to_owned() + &String::from_iter(rows);
    sandbox.write("rows.sql", &script);
    assert_eq!(sandbox.json("replay rows.sql --memory-limit 150", 0)["inconclusive"], 0);
}
