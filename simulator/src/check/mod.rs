//! Judges a history. Real SQLite is the specification: there is no model of SQL here.
//!
//! A check is a function in a file of its own. It reads the [`Schedule`], which is the history with
//! each record's settings and transaction, and gives its first [`Violation`], if it has one:
//!
//! ```text
//! pub(super) fn check(schedule: &Schedule, notes: &mut Notes) -> Option<Violation> {
//!     let line = schedule.lines.iter().find(|line| /* the promise is broken */)?;
//!     Some(Violation::new(Check::Result, Problem::Something).in_record(line.record))
//! }
//! ```
//!
//! To add one:
//!
//! 1. Write that function, and put it in [`CHECKS`].
//! 2. Give what goes wrong a [`Problem`], which is one line in `violation.rs`. A violation is data, and
//!    nothing may branch on its words. What a database's own message means, ask
//!    [`diagnosis`](crate::diagnosis).
//! 3. Let nothing go but through [`Notes::allow`], with a row in the table of allowances.
//! 4. Test it in `tests/simulator/checks.rs`, on real SQLite behind a function that misbehaves.
//!
//! Modules import only from the layers below their own:
//!
//! ```text
//! the checks    judge  settings  busy  errors  structure  replica  rebuild  interference
//!               application  cause  tally
//! replaying     replay
//! comparing     compare  cdc  equivalence  evaluation
//! the models    schedule  open  reference
//! the terms     violation  notes  wording
//! ```

mod application;
mod busy;
mod cause;
mod cdc;
mod compare;
mod equivalence;
mod errors;
mod evaluation;
mod interference;
mod judge;
mod notes;
mod open;
mod rebuild;
mod reference;
mod replay;
mod replica;
mod schedule;
mod settings;
mod structure;
mod tally;
mod violation;
mod wording;

use crate::allowance::Policy;
use crate::history::{Breakdown, BreakdownCause, History};
use crate::promise::Check;
use crate::target::Capabilities;
use crate::verdict::{Failure, Verdict};
use crate::world::{Disk, World};
pub(crate) use application::{breach_in, damage_in};
use notes::Notes;
use schedule::Schedule;
use violation::{Gap, Problem, Violation};
pub(crate) use wording::{abridge, after, risk};

/// The earliest violation is reported. Of two at one moment, it is that of the check that stands first.
const CHECKS: [fn(&Schedule, &mut Notes) -> Option<Violation>; 9] = [
    structure::check,
    structure::check_odd_files,
    errors::check,
    busy::check,
    settings::check,
    replica::check,
    judge::check,
    rebuild::check,
    interference::check,
];

pub(crate) fn check(history: &History, capabilities: &Capabilities, policy: &Policy) -> Verdict {
    let verdict = Verdict {
        trace_hash: history.trace_hash,
        faults: history.faults.clone(),
        ..Verdict::default()
    };
    if let Some(breakdown) = &history.breakdown {
        return Verdict { failure: Some(broken_down(breakdown)), ..verdict };
    }
    if let Some(Err(problem)) = history.observations.as_ref().map(|it| &it.start) {
        return Verdict { inconclusive: Some(problem.clone()), ..verdict };
    }
    let schedule = Schedule::of(history, capabilities);
    let mut notes = Notes::new(policy, capabilities, &history.settings);
    if history.settings.processes.are_several() && !capabilities.several_processes {
        notes.gap = Some(Gap::OneProcess);
    }
    tally::count(&schedule, &mut notes.coverage);

    // The reference takes its time and randomness from a world, as a target does.
    let (first, _) = World::new(Disk::default()).enter(|| {
        let violations = CHECKS.iter().filter_map(|check| check(&schedule, notes.speak_of(None)));
        violations.min_by_key(|it| it.at)
    });
    notes.speak_of(None);
    // On a tie the target is to blame, and not the application.
    let of_application = application::check(history, &mut notes);
    let failure = match (first, of_application) {
        (first, Some((at, failure))) if first.as_ref().is_none_or(|it| at < it.at) => Some(failure),
        (first, _) => first
            .and_then(|it| cause::name(&schedule, it, &mut notes))
            .as_ref()
            .map(wording::failure),
    };
    Verdict {
        inconclusive: notes.gap.as_ref().filter(|_| failure.is_none()).map(wording::gap),
        failure,
        statements: notes.statements,
        allowed: notes.allowed(),
        coverage: notes.coverage,
        transactions: application::count_attempts(history),
        ..verdict
    }
}

pub(crate) fn broken_down(breakdown: &Breakdown) -> Failure {
    let violation = match &breakdown.cause {
        BreakdownCause::Panic(panic) => {
            Violation::new(Check::Panic, Problem::Panicked { panic: panic.clone() })
        }
        BreakdownCause::Hang => Violation::new(Check::Hang, Problem::Hung),
    };
    wording::failure(&Violation { step: breakdown.step, conn: breakdown.conn, ..violation })
}
