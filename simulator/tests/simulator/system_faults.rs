//! Errors from opening, locking, mapping and allocating, and steps that are tried again.

use simulator::case::{Fault, FaultKind, Pace, Timing};
use simulator::target::Sqlite;
use simulator::{Allowance, Simulator};

use crate::allowances::with;
use crate::checks::{CREATE, FILL, SELECT, assert_quiet};
use crate::flawed::case;

#[test]
fn each_fails_a_statement_of_sqlite_and_loses_nothing() {
    use FaultKind::*;
    for kind in [CorruptRead, OpenError, LockError, MapError, AllocationError] {
        let lines = case(&[CREATE, "1: INSERT INTO t VALUES (4, 4)", FILL, SELECT]);
        let hit = with(lines, |it| it.steps[1].faults.push(Fault::new(kind, 1)));
        let verdict = assert_quiet(&Simulator::new(Sqlite::bundled()), &hit);
        assert_eq!(verdict.faults.get(&kind), Some(&1), "{kind:?}");
    }
}

#[test]
fn a_busy_statement_that_is_stepped_again_takes_effect_once() {
    let lines = case(&[CREATE, "1: BEGIN IMMEDIATE", FILL, "1: COMMIT", SELECT]);
    let is_busy = |lead, retries| {
        let retried = with(lines.clone(), |it| {
            it.steps[2].retries = retries;
            it.steps[2].timing = Some(Timing::new(lead, Pace::Pause(400), 0));
        });
        let verdict = assert_quiet(&Simulator::new(Sqlite::bundled()), &retried);
        verdict.allowed.contains_key(&Allowance::BusyError)
    };
    assert!((1..40).any(|lead| is_busy(lead, 0) && !is_busy(lead, 1)));
}
