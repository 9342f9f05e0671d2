//! Errors that the reference has no say on: each needs a fault behind it, or its own connection.

use super::notes::Notes;
use super::schedule::{Hindrance, Line, Role, Schedule};
use super::violation::{Checked, Problem, Violation};
use crate::allowance::Allowance;
use crate::history::Origin;
use crate::promise::Check;
use crate::sql::Kind;
use crate::value::ErrorClass;

pub(super) fn check(schedule: &Schedule, notes: &mut Notes) -> Option<Violation> {
    schedule.lines.iter().find_map(|line| {
        Some(outcome(schedule, line, notes.speak_of(Some(line.part))).err()?.in_record(line.record))
    })
}

fn outcome(schedule: &Schedule, line: &Line, notes: &mut Notes) -> Checked {
    let record = line.record;
    let Some(error) = record.error() else { return success(line, notes) };
    let violation = |problem| Violation::of_error(Check::Error, problem, error);
    let allowance = match line.role {
        _ if record.origin == Origin::LivenessProbe => {
            return Err(Violation::of_error(Check::Hang, Problem::CannotCommit, error).into());
        }
        Role::Doomed => Allowance::IoError,
        // The reference may share the bug, and then agrees.
        Role::Replayed
            if error.class == ErrorClass::Corrupt
                && schedule.is_solo
                && !schedule.may_do_damage() =>
        {
            return Err(violation(Problem::ErrorWithoutReason).into());
        }
        Role::Replayed
        | Role::Rewritten
        | Role::Joined
        | Role::Setting
        | Role::Hindered(Hindrance::Rival) => {
            return Ok(());
        }
        Role::Hindered(Hindrance::Fault) if line.after_fault => Allowance::IoError,
        Role::Hindered(Hindrance::Fault) if line.after_virtual_fault => {
            Allowance::FaultInVirtualTable
        }
        Role::Hindered(Hindrance::Fault) => {
            return Err(violation(Problem::ErrorWithoutFault).into());
        }
        Role::Hindered(Hindrance::OwnConnection) => Allowance::LockedError,
        Role::Hindered(Hindrance::HalfLoadedSchema) => Allowance::FailedLoad,
        Role::Disturbed if matches!(error.class, ErrorClass::Sql | ErrorClass::Aborted) => {
            Allowance::HalfReadQuery
        }
        Role::Disturbed | Role::Silent => return Err(violation(Problem::ErrorWithoutReason).into()),
    };
    notes.allow_or(allowance, || violation(Problem::ErrorWithoutReason))
}

fn success(line: &Line, notes: &mut Notes) -> Checked {
    let record = line.record;
    let is_commit = record.executed().is_some_and(|sql| sql.kind == Kind::Commit);
    if record.rows().is_none() {
        Ok(())
    } else if line.role == Role::Disturbed {
        notes.allow_or(Allowance::HalfReadQuery, || Violation::of_denial(Allowance::HalfReadQuery))
    } else if line.role == Role::Doomed {
        notes.allow_or(Allowance::IoError, || Violation::of_denial(Allowance::IoError))
    } else if line.after_failed_release && is_commit && !record.after.in_transaction {
        notes.allow_or(Allowance::FailedRelease, || {
            Violation::new(Check::Durability, Problem::EmptyCommit)
        })
    } else {
        Ok(())
    }
}
