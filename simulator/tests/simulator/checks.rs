//! Each check fires on a target that misbehaves, and is quiet on the same case when it behaves.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::time::Duration;

use shakedown_engine::plant::Plant;
use simulator::case::{
    Action, Call, Fault, FaultKind, FileRole, JournalMode, Pace, Step, Synchronous, Timing,
};
use simulator::target::{Capabilities, Database, Engine};
use simulator::{
    Case, Check, ErrorClass, Failure, Host, Simulator, SqlError, Target, Value, Verdict,
};

use crate::flawed::{
    Outcome, Request, answering, answering_as, case, claiming, ending_in, failing, flawed, honest,
    instead, saying,
};

pub const CREATE: &str = "CREATE TABLE t (id INTEGER PRIMARY KEY, u UNIQUE)";
pub const FILL: &str = "INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)";
pub const INSERT: &str = "INSERT INTO t VALUES (4, 4)";
pub const SELECT: &str = "SELECT u FROM t ORDER BY id";
pub const INTEGRITY_CHECK: &str = "PRAGMA integrity_check";

#[track_caller]
pub fn assert_quiet(simulator: &Simulator, case: &Case) -> Verdict {
    let verdict = simulator.replay(case);
    assert_eq!((&verdict.failure, &verdict.inconclusive), (&None, &None));
    verdict
}

/// Asserts that `check` fails on the bad target at `step`, and that no check fails on the good one.
#[track_caller]
fn assert_tells_apart(
    [bad, good]: [Simulator; 2],
    case: &Case,
    check: Check,
    step: Option<usize>,
) -> Failure {
    assert_quiet(&good, case);
    let verdict = bad.replay(case);
    let failure = verdict.failure.clone().unwrap_or_else(|| panic!("no check fired: {verdict:?}"));
    assert_eq!((failure.check, failure.step), (check, step), "{failure}");
    failure
}

/// The same for a target that answers the statement `sql` as `flaw` does.
#[track_caller]
pub fn assert_fires(
    check: Check,
    step: Option<usize>,
    case: &Case,
    sql: &'static str,
    flaw: impl Fn(&Request) -> Outcome + 'static,
) -> Failure {
    assert_tells_apart([answering(sql, flaw), honest()], case, check, step)
}

#[test]
fn result_sees_a_missing_row() {
    let flaw = instead(&["SELECT u FROM t WHERE id <> 2 ORDER BY id"]);
    let failure =
        assert_fires(Check::Result, Some(2), &case(&[CREATE, FILL, SELECT]), SELECT, flaw);
    assert_eq!((failure.expected.len(), failure.actual.len()), (3, 2));
}

#[test]
fn result_sees_a_wrong_type() {
    let flaw = instead(&["SELECT u * 1.0 AS u FROM t ORDER BY id"]);
    assert_fires(Check::Result, Some(2), &case(&[CREATE, FILL, SELECT]), SELECT, flaw);
}

#[test]
fn result_sees_a_wrong_order_only_where_one_was_asked_for() {
    let backwards = || instead(&["SELECT u FROM t ORDER BY id DESC"]);
    assert_fires(Check::Result, Some(2), &case(&[CREATE, FILL, SELECT]), SELECT, backwards());
    let unordered = "SELECT u FROM t";
    assert_quiet(&answering(unordered, backwards()), &case(&[CREATE, FILL, unordered]));
}

#[test]
fn result_sees_a_dirty_read() {
    let case = case(&[CREATE, "BEGIN", FILL, "1: SELECT u FROM t ORDER BY id", "COMMIT"]);
    assert_fires(Check::Result, Some(3), &case, SELECT, |it| it.obey_on_first_connection());
}

#[test]
fn result_sees_a_stale_read() {
    let select = "1: SELECT u FROM t ORDER BY id";
    let cache = OnceCell::new();
    let cached = answering(SELECT, move |request| {
        // The cache outlives a run, so the query is always made, to keep all runs alike.
        let fresh = request.obey();
        cache.get_or_init(|| fresh).clone()
    });
    let case = case(&[CREATE, FILL, select, INSERT, select]);
    assert_tells_apart([cached, honest()], &case, Check::Result, Some(4));
}

#[test]
fn result_sees_an_unrepeatable_read() {
    let lines = [CREATE, "1: BEGIN", "1: SELECT * FROM t", FILL, "1: SELECT u FROM t ORDER BY id"];
    assert_fires(Check::Result, Some(4), &case(&lines), SELECT, |it| it.obey_on_first_connection());
}

#[test]
fn result_sees_a_lost_update_that_nobody_reads() {
    const ADD: &str = "UPDATE t SET u = u + 100 WHERE id = 1";
    let case = case(&[CREATE, FILL, "1: UPDATE t SET u = u + 10 WHERE id = 1", ADD]);
    assert_fires(Check::Result, None, &case, ADD, instead(&["UPDATE t SET u = 101 WHERE id = 1"]));
}

#[test]
fn result_sees_a_wrong_change_count() {
    let flaw = instead(&[FILL, "DELETE FROM t WHERE 0"]);
    assert_fires(Check::Result, Some(1), &case(&[CREATE, FILL]), FILL, flaw);
}

#[test]
fn result_sees_a_wrong_transaction_state() {
    let case = case(&[CREATE, "BEGIN IMMEDIATE", FILL]);
    assert_fires(Check::Result, Some(1), &case, "BEGIN IMMEDIATE", instead(&[]));
}

#[test]
fn error_sees_a_constraint_that_is_not_enforced() {
    const REPEAT: &str = "INSERT INTO t VALUES (4, 1)";
    let flaw = instead(&["INSERT OR REPLACE INTO t VALUES (4, 1)"]);
    assert_fires(Check::Error, Some(2), &case(&[CREATE, FILL, REPEAT]), REPEAT, flaw);
}

#[test]
fn error_sees_an_error_of_the_wrong_class() {
    const REPEAT: &str = "INSERT INTO t VALUES (4, 1)";
    let flaw = failing(ErrorClass::Mismatch, "datatype mismatch");
    assert_fires(Check::Error, Some(2), &case(&[CREATE, FILL, REPEAT]), REPEAT, flaw);
}

#[test]
fn error_sees_an_io_error_without_a_fault() {
    let mut case = case(&[CREATE, FILL]);
    assert_fires(Check::Error, Some(1), &case, FILL, failing(ErrorClass::Io, "disk I/O error"));
    case.steps[1].faults.push(Fault::new(FaultKind::WriteError, 1));
    assert_eq!(assert_quiet(&honest(), &case).faults[&FaultKind::WriteError], 1);
}

#[test]
fn error_sees_a_full_disk_without_a_fault() {
    let flaw = failing(ErrorClass::Full, "database or disk is full");
    assert_fires(Check::Error, Some(1), &case(&[CREATE, FILL]), FILL, flaw);
}

#[test]
fn error_sees_a_busy_error_without_a_rival() {
    let busy = || failing(ErrorClass::Busy, "database is locked");
    let after_the_rival = case(&[CREATE, "1: BEGIN IMMEDIATE", "1: COMMIT", FILL]);
    assert_fires(Check::Error, Some(3), &after_the_rival, FILL, busy());
    let beside_a_reader = case(&[CREATE, "1: BEGIN", "1: SELECT * FROM t", FILL]);
    assert_fires(Check::Error, Some(3), &beside_a_reader, FILL, busy());
    // SQLite locks through the host, which has refused it nothing.
    let beside_a_writer = case(&[CREATE, "1: BEGIN IMMEDIATE", FILL]);
    assert_fires(Check::Error, Some(2), &beside_a_writer, FILL, busy());
    let locking_in_memory = answering_as(|it| it.locks_through_host = false, FILL, busy());
    assert_quiet(&locking_in_memory, &beside_a_writer);
}

#[test]
fn error_sees_a_busy_error_beside_a_connection_that_is_merely_running() {
    let mut case = case(&[CREATE, "1: SELECT 1", "1: SELECT * FROM t", FILL]);
    case.steps[2].timing = Some(Timing::new(1, Pace::Pause(500), 0));
    for claims in [|_: &mut Capabilities| (), |it: &mut Capabilities| it.locks_through_host = false]
    {
        let busy = answering_as(claims, FILL, failing(ErrorClass::Busy, "database is locked"));
        assert_tells_apart([busy, honest()], &case, Check::Error, Some(3));
    }
}

#[test]
fn error_sees_a_busy_error_after_the_rival_has_gone() {
    let mut case = case(&[CREATE, "1: BEGIN IMMEDIATE", FILL, "1: COMMIT"]);
    (case.settings.busy_timeout_ms, case.steps[2].timing) =
        (20, Some(Timing::new(50, Pace::Steady, 0)));
    assert_fires(Check::Error, Some(2), &case, FILL, |request| {
        let outcome = request.run(&["PRAGMA busy_timeout = 0", FILL]);
        (0..20).for_each(|_| request.host.sleep(Duration::from_millis(1)));
        outcome
    });
}

#[test]
fn error_sees_a_checkpoint_that_blames_a_rival_in_vain() {
    const CHECKPOINT: &str = "PRAGMA wal_checkpoint";
    let case = case(&[CREATE, "1: SELECT * FROM t", CHECKPOINT]);
    assert_fires(Check::Error, Some(2), &case, CHECKPOINT, instead(&["SELECT 1, 2, 0"]));
    assert_fires(Check::Result, Some(2), &case, CHECKPOINT, instead(&["SELECT 0, 2, 3"]));
}

#[test]
fn result_sees_a_setting_that_is_not_as_it_was_set() {
    for (setter, getter) in [
        ("PRAGMA synchronous = NORMAL", "PRAGMA synchronous"),
        ("PRAGMA cache_size = -70", "PRAGMA cache_size"),
        ("PRAGMA secure_delete = fast", "PRAGMA secure_delete"),
        ("PRAGMA journal_mode = truncate", "PRAGMA journal_mode"),
        ("PRAGMA locking_mode = exclusive", "PRAGMA locking_mode"),
    ] {
        let case = case(&[CREATE, setter, getter]);
        assert_fires(Check::Result, Some(2), &case, getter, instead(&["SELECT 'memory'"]));
    }
    let case = case(&[CREATE, "PRAGMA synchronous = NORMAL", "PRAGMA synchronous"]);
    assert_fires(Check::Result, Some(2), &case, "PRAGMA synchronous = NORMAL", instead(&[]));
}

#[test]
fn result_sees_a_connection_that_opens_in_another_journal_mode() {
    let flaw = instead(&["PRAGMA journal_mode = delete"]);
    let failure =
        assert_fires(Check::Result, Some(0), &case(&[CREATE]), "PRAGMA journal_mode = wal", flaw);
    assert_eq!(
        (failure.expected, failure.actual),
        (vec!["'wal'".to_owned()], vec!["'delete'".to_owned()])
    );
}

#[test]
fn a_journal_mode_that_the_target_lacks_is_not_passed() {
    let mut case = case(&[CREATE]);
    case.settings.journal_mode = JournalMode::Persist;
    let verdict = claiming(|it| it.journal_modes = vec![JournalMode::Wal]).replay(&case);
    assert!(verdict.inconclusive.is_some_and(|reason| reason.contains("journal_mode=persist")));
}

#[test]
fn schema_sees_a_plan_for_a_table_that_is_not_there() {
    const PLAN: &str = "EXPLAIN QUERY PLAN SELECT * FROM gone";
    assert_fires(Check::Schema, Some(1), &case(&[CREATE, PLAN]), PLAN, instead(&[]));
}

#[test]
fn only_statements_whose_outcome_was_compared_are_counted() {
    let lines = [CREATE, "PRAGMA cache_size", "PRAGMA page_count", "1: BEGIN IMMEDIATE", FILL];
    assert_eq!(assert_quiet(&honest(), &case(&lines)).statements, 3);
}

#[test]
fn durability_sees_skipped_syncs_only_where_they_were_promised() {
    let careless = || answering(FILL, instead(&["PRAGMA synchronous = OFF", FILL]));
    let losing = |seed| ending_in(Action::PowerLoss { seed, torn: false }, &[CREATE, FILL]);
    let mut case = (0..20)
        .map(losing)
        .find(|case| careless().replay(case).failure.is_some())
        .expect("some power loss takes what wasn't synced");
    assert_tells_apart([careless(), honest()], &case, Check::Durability, Some(2));
    case.settings.synchronous = Synchronous::Normal;
    assert_quiet(&careless(), &case);
    assert_quiet(&careless(), &ending_in(Action::ProcessKill, &[CREATE, FILL]));
}

#[test]
fn power_loss_at_a_return_strikes_only_what_is_left_unsynced() {
    let careless = || answering(FILL, instead(&["PRAGMA synchronous = OFF", FILL]));
    for journal_mode in [JournalMode::Wal, JournalMode::Truncate] {
        let losing = |seed| {
            let (mut case, mut fault) =
                (case(&[CREATE, FILL]), Fault::new(FaultKind::PowerLoss, 1));
            (fault.call, fault.seed) = (Some(Call::Return), seed);
            fault.file = (journal_mode == JournalMode::Wal).then_some(FileRole::Wal);
            case.settings.journal_mode = journal_mode;
            case.steps[1].faults.push(fault);
            case
        };
        let failure = (0..20).find_map(|seed| careless().replay(&losing(seed)).failure);
        assert_eq!(failure.expect("some loss takes what wasn't synced").step, Some(1));
        assert!(assert_quiet(&honest(), &losing(0)).faults.is_empty());
    }
}

#[test]
fn a_crash_is_audited_again_only_if_the_files_have_changed() {
    let audits = |between: &[&str]| {
        let count = Rc::new(Cell::new(0));
        let seen = count.clone();
        let counting = answering(INTEGRITY_CHECK, move |request| {
            seen.update(|count| count + 1);
            request.obey()
        });
        let mut case = ending_in(Action::ProcessKill, &[CREATE]);
        case.steps.extend(ending_in(Action::ProcessKill, between).steps);
        assert_eq!(counting.run_once(&case).failure, None);
        count.get()
    };
    // The last step has an audit of its own.
    assert_eq!([audits(&[]), audits(&[FILL])], [2, 3]);
}

#[test]
fn durability_sees_half_of_a_transaction() {
    for end in [Action::ProcessKill, Action::Reopen] {
        let case = ending_in(end, &[CREATE, "BEGIN", FILL, INSERT]);
        let flaw = instead(&["COMMIT", "BEGIN", INSERT]);
        assert_fires(Check::Durability, Some(4), &case, INSERT, flaw);
    }
}

#[test]
fn integrity_believes_a_target_that_reports_damage() {
    let flaw = |_: &Request| saying("Page 3: never used");
    assert_fires(Check::Integrity, None, &case(&[CREATE, FILL]), INTEGRITY_CHECK, flaw);
}

#[test]
fn integrity_sees_leaked_pages_that_the_target_denies() {
    let leaking = flawed(|request| match request.sql {
        "DROP INDEX i" => request.run(&[
            "BEGIN",
            "PRAGMA writable_schema = ON",
            "DELETE FROM sqlite_schema WHERE name = 'i'",
            "PRAGMA schema_version = 3",
            "COMMIT",
            "PRAGMA writable_schema = RESET",
            "DELETE FROM t WHERE 0",
        ]),
        INTEGRITY_CHECK => saying("ok"),
        _ => request.obey(),
    });
    let case = case(&[CREATE, "CREATE INDEX i ON t (u)", "DROP INDEX i"]);
    let failure = assert_tells_apart([leaking, honest()], &case, Check::Integrity, None);
    assert!(failure.summary.contains("real SQLite"), "{failure}");
}

#[test]
fn integrity_sees_damage_that_the_target_overlooks() {
    let case = ending_in(Action::OddFiles { seed: 0 }, &[CREATE, FILL]);
    let flaw = |_: &Request| saying("ok");
    let failure = assert_fires(Check::Integrity, Some(2), &case, INTEGRITY_CHECK, flaw);
    assert!(failure.summary.contains("misses damage"), "{failure}");
}

#[test]
fn integrity_sees_a_target_that_rejects_a_rare_format() {
    let picky = flawed(|request| {
        let asks = request.sql == INTEGRITY_CHECK;
        if asks && request.run(&["PRAGMA auto_vacuum"])?.rows != [[Value::Integer(0)]] {
            return saying("Page 2: never used");
        }
        request.obey()
    });
    let failures = (0..20).filter_map(|seed| {
        picky.replay(&ending_in(Action::OddFiles { seed }, &[CREATE, FILL])).failure
    });
    let failures = Vec::from_iter(failures.map(|failure| (failure.check, failure.summary)));
    let is_about_format = |(check, summary): &(_, String)| {
        *check == Check::Integrity && summary.contains("AutoVacuum")
    };
    assert!(!failures.is_empty() && failures.iter().all(is_about_format), "{failures:?}");
}

#[test]
fn result_sees_a_checkpoint_that_claims_too_much() {
    const CHECKPOINT: &str = "PRAGMA wal_checkpoint(FULL)";
    let case = case(&[CREATE, "1: BEGIN", "1: SELECT * FROM t", FILL, CHECKPOINT]);
    assert_fires(Check::Result, Some(4), &case, CHECKPOINT, instead(&["PRAGMA wal_checkpoint"]));
}

#[test]
fn result_sees_a_failed_statement_that_counts_its_rows() {
    const FAILING: &str = "INSERT INTO t VALUES (4, 4), (5, 1)";
    let flaw = |request: &Request| {
        let outcome = request.obey();
        request.run(&["UPDATE t SET u = u"]).and(outcome)
    };
    let case = case(&[CREATE, FILL, "BEGIN", FAILING]);
    assert_fires(Check::Result, Some(3), &case, FAILING, flaw);
}

/// The engine, with a connection that is never closed.
struct Lingering;

impl Target for Lingering {
    fn name(&self) -> String {
        "lingering engine".to_owned()
    }

    fn capabilities(&self) -> Capabilities {
        Engine::default().capabilities()
    }

    fn open(&self, host: Host, path: &str) -> Result<Box<dyn Database>, SqlError> {
        let database = Engine::default().open(host, path)?;
        std::mem::forget(database.connect()?);
        Ok(database)
    }
}

#[test]
fn durability_sees_commits_that_a_close_leaves_in_the_log() {
    let targets = [Simulator::new(Lingering), Simulator::new(Engine::default())];
    assert_tells_apart(targets, &case(&[CREATE, FILL]), Check::Durability, None);
}

#[test]
fn sqlite_runs_the_steps_before_a_handover_and_the_target_those_after() {
    const OF_RTREE: &str = "SELECT rtreedepth(zeroblob(2))";
    const SPILL: &str = "UPDATE t SET u = zeroblob(9000) || id";
    let engine = Simulator::new(Engine::default());
    for journal_mode in [JournalMode::Wal, JournalMode::Delete] {
        let before = [CREATE, FILL, OF_RTREE, "BEGIN", SPILL];
        let mut case = ending_in(Action::Handover { journal_mode }, &before);
        case.settings.cache_pages = 2;
        case.steps.extend([INSERT, SELECT].map(|sql| Step::sql(0, sql)));
        assert_quiet(&engine, &case);
        // The engine has no R-trees.
        case.steps.push(Step::sql(0, OF_RTREE));
        assert_eq!(engine.replay(&case).failure.and_then(|it| it.step), Some(8));
    }
}

#[test]
fn index_sees_a_stale_rowid_that_the_integrity_check_denies() {
    const MOVE: &str = "UPDATE t SET id = 9 WHERE id = 2";
    let stale = flawed(|request| match request.sql {
        // For the time of the update, the index is made to cover no row.
        MOVE => request.run(&[
            "BEGIN",
            "PRAGMA writable_schema = ON",
            "UPDATE sqlite_schema SET sql = sql || ' WHERE 0' WHERE name = 'i'",
            "PRAGMA writable_schema = RESET",
            MOVE,
            "PRAGMA writable_schema = ON",
            "UPDATE sqlite_schema SET sql = replace(sql, ' WHERE 0', '') WHERE name = 'i'",
            "COMMIT",
            "PRAGMA writable_schema = RESET",
        ]),
        INTEGRITY_CHECK => saying("ok"),
        _ => request.obey(),
    });
    let case = case(&[CREATE, "CREATE INDEX i ON t (u)", FILL, MOVE]);
    let failure = assert_tells_apart([stale, honest()], &case, Check::Index, None);
    assert!(failure.sql.is_some_and(|probe| probe.contains("INDEXED BY \"i\"")));
}

#[test]
fn schema_sees_a_table_that_survives_a_rollback() {
    let case = case(&["BEGIN", CREATE, "ROLLBACK", SELECT]);
    assert_fires(Check::Schema, Some(3), &case, "ROLLBACK", instead(&["COMMIT"]));
}

#[test]
fn schema_sees_a_table_that_a_connection_misses() {
    let case = case(&[CREATE, "1: SELECT u FROM t ORDER BY id"]);
    assert_fires(
        Check::Schema,
        Some(1),
        &case,
        SELECT,
        failing(ErrorClass::Sql, "no such table: t"),
    );
}

#[test]
fn schema_sees_a_wrong_cookie() {
    let flaw = instead(&["BEGIN", CREATE, "PRAGMA schema_version = 7", "COMMIT"]);
    assert_fires(Check::Schema, None, &case(&[CREATE]), CREATE, flaw);
}

/// Real SQLite has no change log, so these use the engine's planted bugs.
#[test]
fn cdc_sees_records_that_are_wrong_missing_or_invented() {
    let capture = "PRAGMA unstable_capture_data_changes_conn('rowid-only')";
    for (bug, write) in [
        ("cdc-key-change-as-update", "UPDATE t SET id = 9 WHERE id = 2"),
        ("cdc-misses-displaced-row", "INSERT OR REPLACE INTO t VALUES (4, 1)"),
        ("cdc-logs-own-table", "DELETE FROM turso_cdc WHERE operation_id = 1"),
    ] {
        let planted = Engine::with_plant(Plant::named(bug).expect("a planted bug"));
        let targets = [planted, Engine::default()].map(Simulator::new);
        assert_tells_apart(targets, &case(&[CREATE, capture, FILL, write]), Check::Cdc, Some(3));
    }
}

#[test]
fn panic_sees_a_panic_and_keeps_its_message() {
    let flaw = |_: &Request| panic!("the page is on fire");
    let failure = assert_fires(Check::Panic, Some(1), &case(&[CREATE, FILL]), FILL, flaw);
    assert!(failure.summary.contains("the page is on fire"), "{failure}");
}

#[test]
fn hang_sees_a_statement_that_never_ends() {
    assert_fires(Check::Hang, Some(1), &case(&[CREATE, FILL]), FILL, |request| {
        loop {
            request.host.barrier();
        }
    });
}

#[test]
fn hang_sees_a_target_that_cannot_commit_after_a_fault() {
    let giving_up = answering(FILL, |request| {
        request.obey().inspect_err(|_| {
            request.run(&["PRAGMA query_only = ON"]).expect("a setting that touches no file");
        })
    });
    let mut case = case(&[CREATE, FILL]);
    assert_quiet(&giving_up, &case);
    case.steps[1].faults.push(Fault::new(FaultKind::WriteError, 1));
    assert_tells_apart([giving_up, honest()], &case, Check::Hang, None);
}

#[test]
fn determinism_sees_one_more_call_in_a_second_run() {
    let has_run = Cell::new(false);
    assert_fires(Check::Determinism, None, &case(&[CREATE, FILL]), FILL, move |request| {
        if has_run.replace(true) {
            request.host.barrier();
        }
        request.obey()
    });
}

#[test]
fn a_table_that_real_sqlite_cannot_read_either_leaves_the_run_inconclusive() {
    let added = "ALTER TABLE t ADD COLUMN g AS (json(u || '}'))";
    let lines = [CREATE, FILL, added, "DELETE FROM t WHERE 0", "PRAGMA user_version = 1"];
    let verdict = honest().replay(&ending_in(Action::ProcessKill, &lines));
    assert_eq!(verdict.failure, None);
    assert!(verdict.inconclusive.unwrap().ends_with("malformed JSON"));
}
