//! The shrinker, on made-up predicates and on targets that misbehave.

use shakedown_engine::plant::Plant;
use simulator::case::{Action, Fault, FaultKind, Pace, SavedCase, Step, Timing};
use simulator::target::Engine;
use simulator::{Budget, Case, Check, Failure, Recipe, Shrunk, Simulator, Value, shrink};

use crate::flawed::{case, flawed};

fn statements(case: &Case) -> Vec<&str> {
    case.steps.iter().filter_map(|step| step.action.sql()).collect()
}

fn shrunk(simulator: &Simulator, case: &Case) -> Shrunk {
    let failure = simulator.replay(case).failure.expect("a case that fails");
    let shrunk = simulator.shrink(case, &failure, Budget::default());
    assert_eq!(shrunk.failure.check, failure.check);
    assert_eq!(simulator.replay(&shrunk.case).failure.as_ref(), Some(&shrunk.failure));
    shrunk
}

/// A target whose queries miss their last row, if they have three or more.
fn forgetful() -> Simulator {
    flawed(|request| {
        let mut answer = request.obey()?;
        let is_own = !request.sql.contains("sqlite_");
        if is_own && request.sql.contains("WHERE") && answer.rows.len() >= 3 {
            answer.rows.pop();
        }
        Ok(answer)
    })
}

fn busy_case() -> Case {
    let mut case = case(&[
        "CREATE TABLE other (x)",
        "1: CREATE TABLE \"the table\" (id INTEGER PRIMARY KEY, name TEXT NOT NULL DEFAULT 'none')",
        "2: BEGIN IMMEDIATE",
        "2: ALTER TABLE \"the table\" ADD COLUMN size REAL",
        "2: INSERT INTO other VALUES (1), (2)",
        "2: INSERT OR IGNORE INTO \"the table\" VALUES (17, 'first', 1.5), (23, 'second', 2.5)",
        "2: COMMIT",
        "CREATE INDEX by_name ON \"the table\" (name, size DESC)",
    ]);
    let params = vec![Value::Integer(4711), Value::text("x".repeat(300)), Value::Null];
    let insert = Action::Sql { sql: "INSERT INTO \"the table\" VALUES (?, ?, ?)".into(), params };
    let sql = "SELECT name, abs(size) + 1 FROM \"the table\" WHERE id > 5 AND name <> ''".into();
    let fetch = Action::Fetch { slot: 0, rows: 9, params: Vec::new() };
    let actions = [insert, Action::Reopen, Action::Prepare { slot: 0, sql }, fetch];
    case.steps.extend(actions.map(|action| Step::new(3, action)));
    case.steps[0].faults.push(Fault::new(FaultKind::ReadError, 40));
    case.steps[7].timing = Some(Timing::new(900, Pace::Jitter, 77));
    (case.settings.page_size, case.settings.cache_pages) = (1024, 7);
    case
}

#[test]
fn all_that_a_failure_does_not_need_goes() {
    let shrunk = shrunk(&forgetful(), &busy_case());
    let expected =
        ["CREATE TABLE t (a)", "INSERT INTO t VALUES (0), (0), (0)", "SELECT * FROM t WHERE 1"];
    assert_eq!(shrunk.case, case(&expected));
    assert_eq!(shrunk.script, Some(shrunk.case));
}

#[test]
fn one_failure_always_shrinks_to_one_case() {
    assert_eq!(shrunk(&forgetful(), &busy_case()), shrunk(&forgetful(), &busy_case()));
}

#[test]
fn the_budget_bounds_the_work() {
    let (simulator, case) = (forgetful(), busy_case());
    let failure = simulator.replay(&case).failure.unwrap();
    assert_eq!(simulator.shrink(&case, &failure, Budget::of_steps(0)).case, case);
    let hasty = simulator.shrink(&case, &failure, Budget::of_steps(200));
    assert!((1..20).contains(&hasty.runs), "{} runs", hasty.runs);
    assert_eq!(simulator.replay(&hasty.case).failure, Some(hasty.failure));
}

/// A failure to hand to made-up predicates.
fn failure_of(check: Check) -> Failure {
    let mut failure = forgetful().replay(&busy_case()).failure.unwrap();
    (failure.check, failure.step, failure.sql) = (check, None, None);
    failure
}

#[test]
fn a_failure_of_another_check_does_not_count() {
    let (wanted, other) = (failure_of(Check::Index), failure_of(Check::Panic));
    let shrunk = shrink(&busy_case(), &wanted, Budget::default(), |case| {
        let has_index = statements(case).iter().any(|sql| sql.contains("INDEX"));
        Some(if has_index { wanted.clone() } else { other.clone() })
    });
    assert_eq!(shrunk.failure.check, Check::Index);
    assert!(matches!(statements(&shrunk.case)[..], [only] if only.contains("INDEX")));
}

#[test]
fn a_quarrel_about_broken_sql_does_not_replace_the_failure() {
    let mut wanted = failure_of(Check::Error);
    wanted.expected = vec!["success".into()];
    let lenient = flawed(|request| request.obey().or_else(|_| request.run(&["SELECT 1"])));
    let quarrel = lenient.replay(&case(&["SELECT abs(-9223372036854775808)"])).failure;
    assert_eq!(quarrel.as_ref().map(|failure| failure.check), Some(Check::Error));
    let shrunk = shrink(&busy_case(), &wanted, Budget::of_steps(2000), |_| quarrel.clone());
    assert_eq!(shrunk.case, busy_case());
}

#[test]
fn a_quarrel_about_odd_sql_does_not_replace_a_failure_that_needs_a_crash() {
    let mut case = case(&["SELECT printf('%d', 12345)"]);
    case.steps.push(Step::new(0, Action::ProcessKill));
    let failure = failure_of(Check::Durability);
    let shrunk = shrink(&case, &failure, Budget::default(), |case| {
        let [sql, event] = &case.steps[..] else { return None };
        let sql = sql.action.sql()?;
        let is_lost = sql.contains("printf('%d', 12345)") && event.action == Action::ProcessKill;
        (is_lost || sql.contains("printf('%d')")).then(|| failure.clone())
    });
    assert_eq!(shrunk.case, case);
}

#[test]
fn odd_sql_is_told_apart_even_if_another_check_finds_it_without_the_crash() {
    let mut case = case(&["SELECT printf('%d', 12345)"]);
    case.steps[0].faults.push(Fault::new(FaultKind::PowerLoss, 1));
    let failure = failure_of(Check::Durability);
    let shrunk = shrink(&case, &failure, Budget::default(), |case| {
        let [step] = &case.steps[..] else { return None };
        let (sql, crashes) = (step.action.sql()?, !step.faults.is_empty());
        let is_wrong = sql.contains("printf('%d')") || crashes && sql.contains("'%d', 12345");
        is_wrong.then(|| failure_of(if crashes { Check::Durability } else { Check::Result }))
    });
    assert!(statements(&shrunk.case)[0].contains("12345"), "{:?}", statements(&shrunk.case));
}

#[test]
fn a_recursive_query_keeps_its_end() {
    let failure = failure_of(Check::Result);
    let counting = |limit| {
        format!(
            "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {limit}) SELECT * FROM n"
        )
    };
    let shrunk = shrink(&case(&[&counting(50)]), &failure, Budget::default(), |case| {
        statements(case).concat().matches("FROM n").nth(1).map(|_| failure.clone())
    });
    let kept = statements(&shrunk.case).concat();
    assert!(kept.contains("(SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 0)"), "{kept}");
}

#[test]
fn a_fault_moves_when_a_deletion_shifts_its_call() {
    let failure = failure_of(Check::Durability);
    let mut long = case(&["SELECT 1"; 12]);
    long.steps[11].faults.push(Fault::new(FaultKind::WriteError, 12));
    // As in a checkpoint, whose last write comes later with each commit before it.
    let hits_last_write = |case: &Case| {
        let mut faults = case.steps.iter().flat_map(|step| &step.faults);
        faults.any(|fault| fault.at as usize == case.steps.len())
    };
    let attempt = |case: &Case| hits_last_write(case).then(|| failure.clone());
    assert_eq!(shrink(&long, &failure, Budget::default(), attempt).case.steps.len(), 1);
}

#[test]
fn a_generated_failure_ends_as_a_short_script_that_shows_it() {
    let plant = Plant::named("index-keeps-old-rowid").unwrap();
    let simulator = Simulator::new(Engine::with_plant(plant));
    let mut runs = (0..5000).map(|seed| simulator.run_seed(seed, &Recipe::default()));
    let (case, _) = runs.find(|(_, verdict)| verdict.failure.is_some()).expect("the bug is found");
    let shrunk = shrunk(&simulator, &case);
    assert!(shrunk.case.steps.len() <= 8, "{:#?}", statements(&shrunk.case));

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("case.sql");
    SavedCase::new(shrunk.script.expect("no fault and no overlap")).save(&path).unwrap();
    let script = Case::load(&path).unwrap().case;
    let failure = simulator.replay(&script).failure.expect("the script fails too");
    assert_eq!(failure.check, shrunk.failure.check);
    assert_eq!(Simulator::new(Engine::default()).replay(&script).failure, None);
}
