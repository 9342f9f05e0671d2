//! `--out`: the user's files stay, earlier results move aside, and a database stays private.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use crate::program::{ROLLED_BACK_TABLE, Sandbox, only_failure, text};

const PLANT: &str = "--plant schema-survives-rollback";
const FAILING: &str = "--seeds 0.. -j1 --fail-fast --no-shrink --steps 40 --plant ddl-commits";
const PASSING: &str = "--seeds 0..2 --steps 5";
const SWEEP: &str = "sweep up.sql --from shop.db --target sqlite --fail-fast -j1";
const REPORTS: [&str; 3] = ["junit.xml", "report.html", "summary.json"];

/// How a database begins, in Base64.
const EMBEDDED: &str = "U1FMaXRlIGZvcm1hdCAz";

/// A database, a migration of it that a crash leaves half done, and a script that `PLANT` fails.
fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.execute("shop.db", "CREATE TABLE jar(note); INSERT INTO jar VALUES ('salt')");
    sandbox.write("up.sql", "-- @migration\nALTER TABLE jar ADD b;\nALTER TABLE jar ADD c;");
    sandbox.write("long.sql", ROLLED_BACK_TABLE);
    sandbox
}

/// The case of a command's one failure.
#[track_caller]
fn failing_case(sandbox: &Sandbox, line: &str) -> String {
    text(&only_failure(&sandbox.json(line, 1))["case"]).to_owned()
}

/// The names and contents of a folder's own files, but for hidden ones.
fn files(sandbox: &Sandbox, folder: &str) -> Vec<(String, Vec<u8>)> {
    let names = sandbox.list(folder).into_iter().filter(|name| !name.starts_with('.'));
    let read = |name: String| Some((name.clone(), fs::read(sandbox.path(folder).join(name)).ok()?));
    names.filter_map(read).collect()
}

fn names(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    files(sandbox, folder).into_iter().map(|(name, _)| name).collect()
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[track_caller]
fn assert_private(sandbox: &Sandbox, folder: &str) {
    assert!(names(sandbox, folder).contains(&"summary.json".to_owned()));
    for name in sandbox.list(folder) {
        assert_eq!(mode(&sandbox.path(folder).join(&name)), 0o600, "{folder}/{name}");
    }
}

#[test]
fn no_command_touches_a_file_that_it_did_not_write() {
    let sandbox = shop();
    sandbox.json(&format!("{FAILING} --out shard"), 1);
    let stems = (0..60).map(|seed| seed.to_string()).chain(["long.shrunk".to_owned()]);
    let cases = stems.flat_map(|stem| ["json", "sql", "timeline"].map(|it| format!("{stem}.{it}")));
    cases.chain(REPORTS.map(String::from)).for_each(|it| sandbox.write(&format!("mine/{it}"), "1"));
    symlink("../nowhere", sandbox.path("mine/report-2.html")).unwrap();
    let mine = files(&sandbox, "mine");
    let shrink = format!("shrink long.sql {PLANT}");
    for line in [FAILING, SWEEP, &shrink, "merge shard", "--seed 3 --steps 5"] {
        let ran = sandbox.run(&format!("{line} --out mine --json"));
        assert!(ran.stderr.contains("mine/report.html was left alone"), "{line}: {}", ran.stderr);
        assert_eq!(sandbox.read("mine/summary-2.json"), ran.stdout);
        let now = files(&sandbox, "mine");
        assert!(mine.iter().all(|file| now.contains(file)), "{line}");
        assert!(sandbox.path("mine/report-2.html").is_symlink());
    }
    assert_eq!(sandbox.json("merge mine", 0)["seeds"], 1);
}

#[test]
fn earlier_results_move_aside_whole_and_are_not_mixed_in() {
    let sandbox = Sandbox::new();
    sandbox.write("results/notes.txt", "mine");
    sandbox.json(&format!("{FAILING} --out results"), 1);
    let mut first = files(&sandbox, "results");
    first.retain(|(name, _)| name != "notes.txt");
    sandbox.refuses("--plant nonsense --out results", "no bug is named");
    assert!(!sandbox.path("results/earlier-1").exists(), "a mistake moves nothing");

    let ran = sandbox.run(&format!("{PASSING} --out results"));
    assert!(ran.stderr.contains("earlier results are now in results/earlier-1"), "{}", ran.stderr);
    assert_eq!(
        names(&sandbox, "results"),
        ["junit.xml", "notes.txt", "report.html", "summary.json"]
    );
    assert!(files(&sandbox, "results/earlier-1") == first);
    sandbox.refuses("replay results", "holds no .json case");
    sandbox.json("replay results/earlier-1 --plant ddl-commits", 1);
    sandbox.json("merge results/earlier-1", 1);

    sandbox.write("results/report.html", "now mine");
    sandbox.json(&format!("{PASSING} --out results"), 0);
    assert_eq!(names(&sandbox, "results/earlier-2"), ["junit.xml", "summary.json"]);
    assert_eq!(sandbox.read("results/report.html"), "now mine");
}

#[test]
fn the_cases_that_a_command_works_on_stay() {
    let sandbox = Sandbox::new();
    let case = failing_case(&sandbox, FAILING);
    let campaign = files(&sandbox, "out");
    let shrink = format!("shrink {case} --plant ddl-commits");
    let shrunk = failing_case(&sandbox, &shrink);
    assert!(campaign.iter().all(|file| files(&sandbox, "out").contains(file)));
    assert_eq!(failing_case(&sandbox, &shrink), shrunk);
    assert!(names(&sandbox, "out/earlier-1").iter().all(|name| name.contains(".shrunk.")));

    sandbox.json(&format!("replay {case} --plant ddl-commits --out out"), 1);
    assert!(sandbox.path(&case).exists() && sandbox.path(&shrunk).exists());
    assert!(campaign.iter().all(|file| files(&sandbox, "out/earlier-2").contains(file)));
}

#[test]
fn two_commands_never_share_a_folder() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("out")).unwrap();
    let other = File::open(sandbox.path("out")).unwrap();
    other.lock().unwrap();
    sandbox.refuses(&format!("{PASSING} --out out"), "another shakedown is using it");
    assert!(failing_case(&sandbox, FAILING).starts_with("out-2/"));
    assert!(sandbox.list("out").is_empty());
}

#[test]
fn what_comes_from_a_database_is_private_and_nothing_else_is() {
    let sandbox = shop();
    let case = failing_case(&sandbox, SWEEP);
    let campaign = "--workload up.sql --from shop.db --target sqlite --seeds 0.. --fail-fast -j1";
    sandbox.json(&format!("{campaign} --out failed"), 1);
    sandbox.json(&format!("{PASSING} --from shop.db --out passed"), 0);
    sandbox.json("--seed 1 --steps 5 --from shop.db --out seed", 0);
    sandbox.json(&format!("replay {case} --target sqlite --out replayed"), 1);
    sandbox.json(&format!("shrink {case} --target sqlite --out shrunk"), 1);
    fs::remove_file(sandbox.path("shop.db")).unwrap();
    sandbox.json("merge failed --out all-failed", 1);
    sandbox.json("merge passed --out all-passed", 0);
    for folder in "out failed passed seed replayed shrunk all-failed all-passed".split(' ') {
        assert_private(&sandbox, folder);
        let holds = |content: &[u8]| String::from_utf8_lossy(content).contains(EMBEDDED);
        assert!(!files(&sandbox, folder).iter().any(|(_, content)| holds(content)), "{folder}");
    }
    sandbox.json(&format!("{PASSING} --out usual"), 0);
    assert_eq!(mode(&sandbox.path("usual/summary.json")), mode(&sandbox.path("up.sql")));
}

#[test]
fn a_case_finds_its_database_by_path_and_knows_it_by_hash() {
    let sandbox = shop();
    let case = failing_case(&sandbox, SWEEP);
    let replay = format!("replay {case} --target sqlite");
    let mut elsewhere = Sandbox::new().command("replay --target sqlite");
    let ran = elsewhere.current_dir(sandbox.path("out")).arg(sandbox.path(&case)).output().unwrap();
    assert_eq!(ran.status.code(), Some(1));

    fs::copy(sandbox.path("shop.db"), sandbox.path("copy.db")).unwrap();
    sandbox.execute("shop.db", "UPDATE jar SET note = 'rice'");
    sandbox.refuses(&replay, "shop.db differs from what it was then");
    sandbox.refuses(&format!("{replay} --from shop.db"), "shop.db differs");
    sandbox.json(&format!("{replay} --from copy.db"), 1);
    fs::remove_file(sandbox.path("shop.db")).unwrap();
    sandbox.refuses(&replay, "shop.db is missing. Give an unchanged copy with --from");
    assert!(simulator::Case::load(sandbox.path(&case)).is_err());
    fs::rename(sandbox.path("copy.db"), sandbox.path("out/shop.db")).unwrap();
    sandbox.json(&replay, 1);
}

#[test]
fn a_case_holds_its_database_only_on_request() {
    let sandbox = shop();
    let case = failing_case(&sandbox, &format!("{SWEEP} --embed-database"));
    assert!(sandbox.read(&case).contains(EMBEDDED));
    assert_private(&sandbox, "out");
    fs::remove_file(sandbox.path("shop.db")).unwrap();
    for (option, embeds) in [("", false), ("--embed-database", true)] {
        let shrunk = failing_case(&sandbox, &format!("shrink {case} --target sqlite {option}"));
        assert_eq!(sandbox.read(&shrunk).contains(EMBEDDED), embeds);
        sandbox.json(&format!("replay {shrunk} --target sqlite"), 1);
    }
    let saved = simulator::Case::load(sandbox.path(&case)).unwrap();
    saved.save(sandbox.path("again.json")).unwrap();
    assert_eq!(sandbox.read("again.json"), sandbox.read(&case));
    assert_eq!(mode(&sandbox.path("again.json")), 0o600);
}

/// Version 0.1.0 wrote `tests/stored/0.1.0`, in a campaign with `--workload` and `--from`.
#[test]
fn the_results_of_the_first_release_replay_merge_and_move_aside() {
    let sandbox = Sandbox::new();
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/0.1.0");
    for entry in stored.read_dir().unwrap().map(Result::unwrap) {
        let name = format!("old/{}", entry.file_name().display());
        sandbox.write(&name, &fs::read_to_string(entry.path()).unwrap());
    }
    let old = files(&sandbox, "old");
    let replayed = sandbox.json("replay old --target sqlite", 1);
    assert_eq!(only_failure(&replayed)["check"], "invariant");
    let merged = failing_case(&sandbox, "merge old --out all");
    assert_private(&sandbox, "all");
    sandbox.json(&format!("replay {merged} --target sqlite"), 1);
    sandbox.json(&format!("{PASSING} --out old"), 0);
    assert_eq!(names(&sandbox, "old"), REPORTS);
    assert!(files(&sandbox, "old/earlier-1") == old);
}
