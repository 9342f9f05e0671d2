//! The `replica` check fires on an engine that misbehaves, and is quiet on the same case when it behaves.

use shakedown_engine::UnsafeReason;
use shakedown_engine::plant::Plant;
use simulator::case::{Action, Call, Fault, FaultKind, FileRole, SavedCase, Step, Synchronous};
use simulator::target::{
    Capabilities, Connection, Database, Engine, Function, LogPosition, Replica, Source, Statement,
};
use simulator::{Case, Check, Coverage, Host, Recipe, Simulator, SqlError, Target};

const SETUP: [&str; 4] = [
    "CREATE TABLE t (id INTEGER PRIMARY KEY, shakedown_noise)",
    "CREATE VIEW dice AS SELECT random() AS noise",
    "PRAGMA binlog = on",
    ".replicate",
];
pub const AS_TEXT: &str = "PRAGMA binlog_format = statement";
pub const SAFE: &str = "INSERT INTO t VALUES (NULL, CURRENT_TIMESTAMP)";
pub const UNSAFE: &str = "INSERT INTO t VALUES (NULL, random())";

pub fn case(lines: &[&str]) -> Case {
    let mut case = crate::flawed::case(&[&SETUP, lines].concat());
    for step in case.steps.iter_mut().filter(|step| step.action.sql() == Some(".replicate")) {
        step.action = Action::Replicate;
    }
    case
}

pub fn planted(name: &str) -> Simulator {
    Simulator::new(Engine::with_plant(Plant::named(name).unwrap()))
}

#[track_caller]
fn quiet(case: &Case) -> Coverage {
    let verdict = Simulator::new(Engine::default()).replay(case);
    assert_eq!((&verdict.failure, &verdict.inconclusive), (&None, &None));
    verdict.coverage
}

#[track_caller]
fn assert_fires(bad: &Simulator, case: &Case, phrase: &str) {
    quiet(case);
    let failure = bad.replay(case).failure.expect("the check fires");
    assert!(failure.check == Check::Replica && failure.summary.contains(phrase), "{failure}");
}

fn counts<const N: usize>(coverage: &Coverage, names: [&str; N]) -> [u64; N] {
    names.map(|name| coverage.iter().find(|(it, _)| *it == name).expect("a counter").1)
}

#[test]
fn a_difference_without_a_warning_fails_in_statement_and_in_mixed() {
    let bad = planted("unsafety-not-inherited-through-view");
    for format in [AS_TEXT, "PRAGMA binlog_format = mixed"] {
        // The next transaction hides the difference.
        let case = case(&[format, "INSERT INTO t SELECT 1, noise FROM dice", "DELETE FROM t"]);
        assert_fires(&bad, &case, "transaction 1 (logged as text), the replica has");
    }
}

#[test]
fn an_unsafe_statement_is_seen_though_the_replica_comes_out_equal() {
    let bad = planted("unsafety-not-inherited-through-view");
    let views = [
        "CREATE VIEW build AS SELECT sqlite_version() AS v",
        "CREATE VIEW b AS SELECT v FROM build",
    ];
    for (format, phrase) in
        [(AS_TEXT, "gave no warning"), ("PRAGMA binlog_format = mixed", "logged it as text")]
    {
        let lines = [views[0], views[1], format, "INSERT INTO t SELECT 1, v FROM b"];
        assert_fires(&bad, &case(&lines), phrase);
    }
}

#[test]
fn a_warning_excuses_only_its_own_transaction() {
    let case = case(&[AS_TEXT, UNSAFE, "INSERT INTO t SELECT 7, noise FROM dice"]);
    assert_fires(&planted("unsafety-not-inherited-through-view"), &case, "transaction 2");
}

#[test]
fn a_warned_difference_is_repaired_and_a_harmless_warning_counted() {
    let harmless = "INSERT DELAYED INTO t VALUES (9, 0)";
    let coverage = quiet(&case(&[AS_TEXT, UNSAFE, SAFE, harmless]));
    assert_eq!(counts(&coverage, ["warned_differences", "replica_resynchronised"]), [1, 1]);
    assert_eq!(counts(&coverage, ["unsafe_random", "unsafe_but_equal_random"]), [1, 0]);
    assert_eq!(counts(&coverage, ["unsafe_delayed", "unsafe_but_equal_delayed"]), [1, 1]);
    // The harness commits once more at the end.
    assert_eq!(counts(&coverage, ["transactions_replicated", "replicated_in_statement"]), [4, 4]);
}

#[test]
fn a_crash_of_the_replica_shows_a_transaction_applied_twice() {
    let mut case = case(&[SAFE, ".replicate"]);
    let bad = planted("transaction-applied-twice");
    let mut found = Vec::new();
    for at in 1..12 {
        let mut crash = Fault::new(FaultKind::ProcessKill, at);
        (crash.call, crash.file) = (Some(Call::Sync), Some(FileRole::Replica));
        case.steps.last_mut().unwrap().faults = vec![crash];
        let [crashes] = counts(&quiet(&case), ["replica_crashes"]);
        assert!(at > 1 || crashes == 1);
        found.extend(bad.replay(&case).failure.map(|failure| failure.summary));
    }
    assert!(found.iter().any(|it| it.contains("changed and its position hasn't")), "{found:?}");
}

#[test]
fn a_replica_may_not_get_ahead_of_what_its_source_keeps() {
    let mut case = case(&[SAFE, SAFE, ".replicate"]);
    case.settings.synchronous = Synchronous::Normal;
    case.steps.push(Step::new(0, Action::PowerLoss { seed: 1, torn: false }));
    assert_fires(&planted("unsynced-commit-shipped"), &case, "ahead of its source");
}

#[test]
fn an_unsafe_statement_must_show_in_the_warnings() {
    let silent = mistaking("SHOW WARNINGS", "SELECT 1 WHERE 0");
    assert_fires(&silent, &case(&[AS_TEXT, UNSAFE]), "SHOW WARNINGS missed");
    let as_rows = mistaking(AS_TEXT, "PRAGMA binlog_format = mixed");
    assert_fires(&as_rows, &case(&[AS_TEXT, UNSAFE]), "is unsafe, and gave no warning");
}

#[test]
fn a_safe_statement_must_not_warn_and_must_be_text() {
    let nervous = "SELECT 'Warning', 1592, 'beware' WHERE last_insert_rowid() > 0";
    let nervous = mistaking("SHOW WARNINGS", nervous);
    assert_fires(&nervous, &case(&[AS_TEXT, SAFE]), "though it is safe");
    assert_fires(&nervous, &case(&[SAFE]), "though the format isn't");
    let mixed = "PRAGMA binlog_format = mixed";
    let as_rows = mistaking(mixed, "PRAGMA binlog_format = row");
    assert_fires(&as_rows, &case(&[mixed, SAFE]), "the log doesn't have its text");
}

#[test]
fn a_gap_needs_a_purge_behind_it() {
    let purge = "PRAGMA binlog_purge = 1";
    let greedy = mistaking(purge, "PRAGMA binlog_purge = 'all'");
    assert_fires(&greedy, &case(&[SAFE, ".replicate", SAFE, purge]), "won't ship");
    let coverage = quiet(&case(&[SAFE, SAFE, purge]));
    assert_eq!(counts(&coverage, ["replication_refusals", "replica_resynchronised"]), [1, 1]);
}

#[test]
fn the_reference_follows_the_log_as_it_is_switched() {
    let (off, on) = ("PRAGMA binlog = off", "PRAGMA binlog = on");
    let look = "SELECT name, sql FROM sqlite_schema";
    let undone = ["BEGIN", off, look, "ROLLBACK", look, "SELECT count(*) FROM sqlite_binlog"];
    let anew =
        [off, "PRAGMA binlog", SAFE, on, SAFE, "PRAGMA schema_version", "PRAGMA integrity_check"];
    let coverage = quiet(&case(&[&undone[..], &anew].concat()));
    assert_eq!(counts(&coverage, ["replica_resynchronised"]), [1]);
}

#[test]
fn replication_survives_saving_as_json_and_as_a_script() {
    let folder = tempfile::tempdir().unwrap();
    let saved = SavedCase::new(case(&[SAFE, ".replicate"]));
    for name in ["case.json", "case.sql"] {
        saved.save(folder.path().join(name)).unwrap();
        assert_eq!(Case::load(folder.path().join(name)).unwrap(), saved);
    }
}

#[test]
fn generated_runs_replicate_in_every_format() {
    let (simulator, mut recipe) = (Simulator::new(Engine::default()), Recipe::default());
    (recipe.steps, recipe.pragmas) = (Some(80), vec!["binlog=on".to_owned()]);
    let mut coverage = Coverage::default();
    for seed in 0..16 {
        let (_, verdict) = simulator.run_seed(seed, &recipe);
        assert_eq!(verdict.failure, None, "seed {seed}");
        coverage += &verdict.coverage;
    }
    let names =
        ["replicated_in_statement", "replicated_in_mixed", "replicated_in_row", "replica_crashes"];
    assert!(!counts(&coverage, names).contains(&0), "{:?}", counts(&coverage, names));
}

#[test]
fn every_unsafe_reason_has_its_counters() {
    for reason in UnsafeReason::all().iter().map(|reason| reason.name().replace('-', "_")) {
        let names = [format!("unsafe_{reason}"), format!("unsafe_but_equal_{reason}")];
        assert_eq!(counts(&Coverage::default(), [&names[0], &names[1]]), [0, 0]);
    }
}

/// The engine, running one statement in place of another.
pub fn mistaking(asked: &'static str, done: &'static str) -> Simulator {
    Simulator::new(Mistaking { inner: Box::new(Engine::default()), swap: [asked, done] })
}

struct Mistaking<T: ?Sized> {
    inner: Box<T>,
    swap: [&'static str; 2],
}

impl Target for Mistaking<Engine> {
    fn name(&self) -> String {
        "mistaken engine".to_owned()
    }

    fn capabilities(&self) -> Capabilities {
        self.inner.capabilities()
    }

    fn open(&self, host: Host, path: &str) -> Result<Box<dyn Database>, SqlError> {
        Ok(Box::new(Mistaking { inner: self.inner.open(host, path)?, swap: self.swap }))
    }
}

impl Database for Mistaking<dyn Database> {
    fn connect(&self) -> Result<Box<dyn Connection>, SqlError> {
        Ok(Box::new(Mistaking { inner: self.inner.connect()?, swap: self.swap }))
    }

    fn source(&self) -> Result<Box<dyn Source>, SqlError> {
        self.inner.source()
    }

    fn replica(&self) -> Result<Box<dyn Replica>, SqlError> {
        self.inner.replica()
    }
}

impl Connection for Mistaking<dyn Connection> {
    fn prepare(&self, sql: &str) -> Result<Box<dyn Statement + '_>, SqlError> {
        self.inner.prepare(if sql == self.swap[0] { self.swap[1] } else { sql })
    }

    fn is_autocommit(&self) -> bool {
        self.inner.is_autocommit()
    }

    fn changes(&self) -> u64 {
        self.inner.changes()
    }

    fn last_insert_rowid(&self) -> i64 {
        self.inner.last_insert_rowid()
    }

    fn holds_snapshot(&self) -> Option<bool> {
        self.inner.holds_snapshot()
    }

    fn log_position(&self) -> Result<Option<LogPosition>, SqlError> {
        self.inner.log_position()
    }

    fn register_function(&self, name: &str, function: Function) -> Result<(), SqlError> {
        self.inner.register_function(name, function)
    }

    fn register_collation(
        &self,
        name: &str,
        compare: simulator::target::Collation,
    ) -> Result<(), SqlError> {
        self.inner.register_collation(name, compare)
    }

    fn register_undeclared_function(&self, name: &str, function: Function) -> Result<(), SqlError> {
        self.inner.register_undeclared_function(name, function)
    }
}
