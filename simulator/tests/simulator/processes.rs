//! Several processes on one file, and kills that take only one of them.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use simulator::case::{
    Action, Call, Fault, FaultKind, JournalMode, Pace, ProcessId, SavedCase, Step, Timing,
};
use simulator::target::{Capabilities, Database, Engine, Mixed, Sqlite};
use simulator::{
    Allowance, Budget, Case, Check, ErrorClass, Feature, Host, Recipe, Simulator, SqlError, Target,
    Value, Verdict,
};

use crate::allowances::with;
use crate::checks::{CREATE, FILL, INSERT, SELECT, assert_quiet};
use crate::flawed::{answering, case, claiming, honest};
use crate::program::{Sandbox, number, only_failure, text};

const COUNT: &str = "SELECT count(*) FROM t";

fn targets() -> [Simulator; 3] {
    let mixed = Mixed::new(Engine::default(), Sqlite::bundled());
    [Simulator::new(Engine::default()), Simulator::new(Sqlite::bundled()), Simulator::new(mixed)]
}

/// Connection N is in process N.
fn apart(lines: &[&str]) -> Case {
    with(case(lines), |it| it.settings.processes = vec![0, 1, 2].into())
}

fn killed(case: &Case, step: usize, call: u32) -> Case {
    with(case.clone(), |it| it.steps[step].faults.push(Fault::new(FaultKind::ProcessKill, call)))
}

fn count(verdict: &Verdict, name: &str) -> u64 {
    verdict.coverage.iter().find(|it| it.0 == name).unwrap().1
}

/// Kills a step's process at each of its calls in turn. Gives the calls that each counter came of.
fn kill_at_every_call(
    simulator: &Simulator,
    case: &Case,
    step: usize,
) -> BTreeMap<&'static str, Vec<u32>> {
    let kills = |verdict: &Verdict| verdict.faults.get(&FaultKind::ProcessKill).copied();
    let (mut calls, earlier) = (BTreeMap::<_, Vec<_>>::new(), assert_quiet(simulator, case));
    for call in 1.. {
        let verdict = assert_quiet(simulator, &killed(case, step, call));
        if kills(&verdict) == kills(&earlier) {
            break;
        }
        for (name, _) in verdict.coverage.iter().filter(|it| it.1 > count(&earlier, it.0)) {
            calls.entry(name).or_default().push(call);
        }
    }
    calls
}

#[test]
fn survivors_go_on_after_a_kill_at_any_call_of_a_commit_or_a_checkpoint() {
    let lines = [CREATE, "1: SELECT * FROM t", FILL, "PRAGMA wal_checkpoint(TRUNCATE)"];
    let rest = ["1: SELECT * FROM t", "1: INSERT INTO t VALUES (9, 9)", SELECT];
    for (simulator, processes) in targets().iter().flat_map(|it| [(it, [0, 1]), (it, [1, 0])]) {
        let case = with(case(&[&lines[..], &rest].concat()), |it| {
            it.settings.processes = processes.to_vec().into();
        });
        assert!(kill_at_every_call(simulator, &case, 2).contains_key("kills_mid_commit"));
        assert!(kill_at_every_call(simulator, &case, 3).contains_key("kills_mid_checkpoint"));
    }
}

/// In WAL mode the first kill must fall between the two copies of the index's header.
#[test]
fn a_third_process_goes_on_after_a_kill_in_the_recovery_from_another() {
    let lines = [CREATE, "1: SELECT 1", "2: SELECT 1", FILL, "1: SELECT * FROM t"];
    for simulator in targets() {
        for mode in [JournalMode::Wal, JournalMode::Delete, JournalMode::Persist] {
            let mut case = apart(&[&lines[..], &["2: SELECT * FROM t", INSERT]].concat());
            case.settings.journal_mode = mode;
            let calls = &kill_at_every_call(&simulator, &case, 3)["kills_mid_commit"];
            let needs_recovery = |&call: &u32| {
                let calls = kill_at_every_call(&simulator, &killed(&case, 3, call), 4);
                calls.contains_key("kills_mid_recovery")
            };
            assert!(calls.iter().rev().any(needs_recovery), "{} {mode:?}", simulator.target_name());
        }
    }
}

#[test]
fn a_kill_frees_its_own_locks_and_leaves_the_transactions_of_others_open() {
    let mut case = apart(&[CREATE, "1: BEGIN", "1: SELECT * FROM t", "BEGIN", FILL]);
    case.steps.push(Step::new(0, Action::KillOne { process: 0 }));
    case.steps.extend([INSERT, "COMMIT", SELECT].map(|sql| Step::sql(1, sql)));
    for simulator in targets() {
        let verdict = assert_quiet(&simulator, &case);
        let names = ["kills_beside_survivors", "statements_failed", "rows_read"];
        assert_eq!(names.map(|it| count(&verdict, it)), [1, 0, 1]);
    }
}

#[test]
fn a_kill_that_names_no_process_takes_all_and_one_of_an_idle_process_none() {
    let ending_in = |action| {
        let case = with(apart(&[CREATE, "1: SELECT 1"]), |it| it.steps.push(Step::new(0, action)));
        let verdict = assert_quiet(&honest(), &case);
        ["kills_beside_survivors", "recoveries"].map(|name| count(&verdict, name))
    };
    assert_eq!(ending_in(Action::ProcessKill), [0, 1]);
    assert_eq!(ending_in(Action::KillOne { process: 1 }), [1, 0]);
    assert_eq!(ending_in(Action::KillOne { process: 2 }), [0, 0]);
}

/// It marks its write in shared memory, and clears the mark even once it is dead. Nobody else does.
#[test]
fn a_mark_that_a_dead_process_leaves_in_shared_memory_is_caught() {
    let simulator = answering(FILL, |request| {
        let mapped = request.host.open("sim.db-mark", true).and_then(|file| file.map(0, true));
        let region = mapped.map_err(|it| SqlError::new(ErrorClass::Io, it.to_string()))?.unwrap();
        if region.words()[0].swap(1, Relaxed) == 1 {
            return Err(SqlError::new(ErrorClass::Busy, "database is locked"));
        }
        let answer = request.obey();
        region.words()[0].store(0, Relaxed);
        answer
    });
    let case = apart(&[CREATE, "1: SELECT 1", FILL, &format!("1: {FILL}")]);
    assert_quiet(&simulator, &case);
    assert_quiet(&simulator, &killed(&case, 2, 2));
    let failure = simulator.replay(&killed(&case, 2, 3)).failure.unwrap();
    assert_eq!((failure.check, failure.step), (Check::Error, Some(3)));
}

#[test]
fn survivors_must_agree_on_whether_a_killed_commit_is_there() {
    let count = format!("1: {COUNT}");
    let case = apart(&[CREATE, "1: SELECT 1", FILL, &count, &count]);
    let calls = &kill_at_every_call(&honest(), &case, 2)["kills_mid_commit"];
    for (call, other_count) in [(calls[0], 3), (calls[calls.len() - 1], 0)] {
        let is_second = Cell::new(false);
        let wavering = answering(COUNT, move |request| {
            let mut answer = request.obey()?;
            if is_second.replace(!is_second.get()) {
                answer.rows = vec![vec![Value::Integer(other_count)]];
            }
            Ok(answer)
        });
        let failure = wavering.replay(&killed(&case, 2, call)).failure.unwrap();
        assert_eq!((failure.check, failure.step), (Check::Result, Some(4)));
    }
}

/// The second kill tears the index's header as the WAL is started over, and the recovery finds the
/// first one's frames.
#[test]
fn a_killed_commit_may_come_back_with_the_next_kill() {
    let lines = [CREATE, "1: SELECT 1", "2: SELECT 1", FILL, "1: PRAGMA wal_checkpoint(TRUNCATE)"];
    let mut case = apart(&[&lines[..], &["2: SELECT * FROM t"]].concat());
    case.steps.insert(4, Step::sql(2, COUNT));
    let calls = &kill_at_every_call(&honest(), &case, 3)["kills_mid_commit"];
    let comes_back = |&call: &u32| {
        let first = killed(&case, 3, call);
        let rows = |case: &Case| count(&assert_quiet(&honest(), case), "rows_read");
        // The checkpoint's own answer is a row.
        (1..40).any(|second| rows(&killed(&first, 5, second)) == rows(&first) + 2)
    };
    assert!(calls.iter().any(comes_back));
}

/// SQLite, as if each process were the first to open the file.
struct SoleOpener;

impl Target for SoleOpener {
    fn name(&self) -> String {
        "sole opener".to_owned()
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = Sqlite::bundled().capabilities();
        capabilities.offers.clear();
        capabilities
    }

    fn open(&self, host: Host, path: &str) -> Result<Box<dyn Database>, SqlError> {
        let _ = host.remove(&format!("{path}-shm"));
        Sqlite::bundled().open(host, path)
    }
}

#[test]
fn a_flaw_between_processes_is_found_and_shrunk_to_two() {
    let (simulator, mut recipe) = (Simulator::new(SoleOpener), Recipe::default());
    (recipe.steps, recipe.without) = (Some(30), vec![Feature::Solo, Feature::Processes]);
    simulator.run_seeds(0..20, &recipe).unwrap();

    recipe.without.pop();
    let mut runs = (0..20).map(|seed| simulator.run_seed(seed, &recipe));
    let (case, failure) = runs.find_map(|(case, it)| Some((case, it.failure?))).unwrap();
    let shrunk = simulator.shrink(&case, &failure, Budget::of_steps(30_000)).case;
    let processes = shrunk.steps.iter().map(|step| shrunk.settings.processes.of(step.conn));
    assert_eq!(processes.max(), Some(1), "{}", SavedCase::new(shrunk.clone()).to_json());
}

#[test]
fn processes_that_a_failure_does_not_need_are_shrunk_away() {
    let simulator = answering(COUNT, |request| request.run(&["SELECT -1 AS \"count(*)\""]));
    let mut case = apart(&["1: CREATE TABLE t (a)", &format!("2: {COUNT}")]);
    case.steps[0].timing = Some(Timing::new(900, Pace::Jitter, 1));
    case.steps.insert(1, Step::new(0, Action::KillOne { process: 1 }));
    let failure = simulator.replay(&case).failure.unwrap();
    let shrunk = simulator.shrink(&case, &failure, Budget::default());
    assert!(!shrunk.case.settings.processes.are_several() && shrunk.script.is_some());
}

#[test]
fn only_a_target_that_claims_them_gets_processes_and_never_with_a_lossy_sync() {
    let cases = |simulator: &Simulator| {
        Vec::from_iter((0..300).map(|seed| simulator.generate(seed, &Recipe::default())))
    };
    let is_shared = |case: &Case| case.settings.processes.are_several();
    let is_lossy = |case: &Case| {
        case.steps.iter().flat_map(|it| &it.faults).any(|it| it.kind == FaultKind::LossySync)
    };
    let [engine, _, mixed] = targets().each_ref().map(cases);
    assert!(engine.iter().any(is_shared) && engine.iter().any(is_lossy));
    assert!(!engine.iter().any(|it| is_shared(it) && is_lossy(it)));
    assert!(mixed.iter().all(is_shared));

    let alone = claiming(|it| it.several_processes = false);
    assert!(!cases(&alone).iter().any(is_shared));
    let verdict = alone.replay(&apart(&[CREATE, "1: SELECT * FROM t"]));
    assert!(verdict.failure.is_none() && verdict.inconclusive.unwrap().contains("ran in one"));
}

/// It claims to be both engines, and runs SQLite in the engine's processes too.
struct Impostor;

impl Target for Impostor {
    fn name(&self) -> String {
        "SQLite beside itself".to_owned()
    }

    fn capabilities(&self) -> Capabilities {
        Mixed::new(Engine::default(), Sqlite::bundled()).capabilities()
    }

    fn open(&self, host: Host, path: &str) -> Result<Box<dyn Database>, SqlError> {
        Engine::default().open(host, path)
    }

    fn part(&self, _: ProcessId) -> Option<Rc<dyn Target>> {
        Some(Rc::new(Sqlite::bundled()))
    }
}

#[test]
fn what_sqlite_is_allowed_does_not_excuse_the_engine_beside_it() {
    let lines = ["CREATE TABLE o (a)", "1: ALTER TABLE o RENAME TO r", "REINDEX o"];
    let in_processes = |it: [ProcessId; 2]| {
        with(case(&lines), |case| case.settings.processes = it.to_vec().into())
    };
    let of_sqlite = assert_quiet(&Simulator::new(Impostor), &in_processes([1, 3]));
    assert!(of_sqlite.allowed.contains_key(&Allowance::StaleSchema));
    let of_engine = Simulator::new(Impostor).replay(&in_processes([0, 3]));
    assert_eq!(of_engine.failure.unwrap().step, Some(2));
}

#[test]
fn a_campaign_of_both_engines_kills_beside_survivors() {
    let summary = Sandbox::new().json("--target engine+sqlite --seeds 0..60 --jobs 1", 0);
    for name in ["runs_with_both_engines", "kills_mid_commit", "kills_mid_checkpoint"] {
        assert!(number(&summary["coverage"][name]) > 0, "{name}");
    }
}

const UNCOMMITTED: &str = r#"{"format": 1, "settings": {"processes": [1, 0, 3]}, "steps": [
    {"conn": 0, "sql": "CREATE TABLE t (a)"},
    {"conn": 2, "sql": "SELECT * FROM t"},
    {"conn": 1, "sql": "BEGIN"},
    {"event": "process_kill", "process": 3},
    {"conn": 1, "sql": "CREATE TABLE u (a)"},
    {"conn": 1, "sql": "ROLLBACK"},
    {"conn": 0, "sql": "SELECT * FROM u"}]}"#;

#[test]
fn a_report_tells_who_ran_what_and_who_was_killed() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", UNCOMMITTED);
    let line = "replay a.json --target engine+sqlite --plant ddl-commits";
    let words =
        ["process 0 (engine): c1", "process 1 (SQLite): c0", "process 3 is killed", "p3 c2"];
    sandbox.says(&format!("{line} --out out"), 1, &words);
    let page = sandbox.read("out/report.html");
    assert!(page.contains("<th>connection 2 in process 3 (SQLite)</th>"));
    assert!(page.contains("process 3 is killed, and the others go on"));

    let summary = sandbox.json(&line.replace("replay", "shrink"), 1);
    let shrunk = Case::load(sandbox.path(text(&only_failure(&summary)["case"]))).unwrap();
    assert!(!shrunk.case.settings.processes.are_several());
}

#[test]
fn a_sweep_kills_a_process_at_its_locks_and_barriers_too() {
    let sandbox = Sandbox::new();
    let case = apart(&["CREATE TABLE t (a)", "1: INSERT INTO t VALUES (1)", COUNT]);
    SavedCase::new(case.clone()).save(sandbox.path("a.json")).unwrap();
    let summary = sandbox.json("sweep a.json --target sqlite --jobs 1", 0);
    let calls = kill_at_every_call(&honest(), &case, 1)["kills_mid_commit"].len() as u64;
    assert_eq!(number(&summary["coverage"]["kills_mid_commit"]), calls);
}

#[test]
fn a_case_of_one_process_is_no_test_of_two_engines() {
    let sandbox = Sandbox::new();
    sandbox.write("a.sql", "CREATE TABLE t (a);");
    let words = ["INCOMPLETE", "no run had both the engine and SQLite"];
    sandbox.says("replay a.sql --target engine+sqlite", 4, &words);
    sandbox.write("b.json", r#"{"format": 1, "steps": [{"sql": "SELECT 1", "process": 1}]}"#);
    sandbox.refuses("replay b.json", "the setting `processes`");
}

#[test]
fn a_long_series_of_killed_commits_is_judged_to_its_end() {
    let mut case = apart(&[CREATE, "1: SELECT 1"]);
    for id in 0..24 {
        let mut kill = Fault::new(FaultKind::ProcessKill, 1);
        kill.call = Some(Call::Sync);
        let insert = Step::sql(0, format!("INSERT INTO t VALUES ({id}, {id})"));
        case.steps.extend([insert, Step::sql(1, "SELECT 1")]);
        case.steps[2 + 2 * id].faults.push(kill);
    }
    assert_eq!(count(&assert_quiet(&honest(), &case), "kills_mid_commit"), 24);
}
