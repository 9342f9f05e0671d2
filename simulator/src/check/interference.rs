//! A target must refuse what it can't do safely once someone else has been at its files.

use super::compare::content::difference;
use super::notes::Notes;
use super::schedule::Schedule;
use super::violation::{Detail, Problem, Shown, Violation, Witness};
use crate::coverage::Counter;
use crate::interference::Interference;
use crate::promise::Check;
use crate::replication::Sight;
use crate::value::{ErrorClass, SqlError, Value};

pub(super) fn check(schedule: &Schedule, notes: &mut Notes) -> Option<Violation> {
    schedule.history.trials.iter().find_map(|trial| {
        let (counter, violation) = match &trial.interference {
            &Interference::Move { how, ref second_commit, ref first_commit, disturbs_old_name } => {
                let is_kept = *first_commit == Ok(vec![vec![Value::Integer(1)]]);
                let problems = [
                    (second_commit.is_ok(), Problem::CommitAfterMove { how }),
                    (!is_kept, Problem::LossAfterMove { how }),
                    (disturbs_old_name, Problem::WalAfterMove { how }),
                ];
                let found = problems.into_iter().find(|(has_happened, _)| *has_happened);
                (Counter::FilesMoved, found.map(|(_, it)| Violation::new(Check::Durability, it)))
            }
            Interference::ReservedBytes { write } => {
                let violation = Violation::new(Check::Integrity, Problem::ReservedBytesWritten);
                (Counter::ReservedBytesTried, unless_refused(write, violation))
            }
            Interference::WriteToReplica { write } => {
                let violation = Violation::new(Check::Replica, Problem::ReplicaWritten);
                (Counter::ReplicaWritesTried, unless_refused(write, violation))
            }
            &Interference::Visit { side, ref sql, writes, ref source, ref replica } => {
                notes.coverage.mark(Counter::SqliteVisitsNoticed, replica.is_err());
                let placed = |violation: Violation| Violation {
                    sql: Some(sql.as_str().into()),
                    ..violation.with(Detail::Visited { side, writes })
                };
                (Counter::SqliteVisits, after_visit(writes, source, replica).map(placed))
            }
        };
        notes.coverage.mark(counter, true);
        Some(violation?.at(trial.at, trial.step))
    })
}

fn unless_refused(write: &Result<(), SqlError>, violation: Violation) -> Option<Violation> {
    write.is_ok().then(|| violation.showing(Shown::line("an error"), Shown::SUCCESS))
}

/// The replica must end up equal, unless SQLite has written and the replica stops.
fn after_visit(writes: bool, source: &Sight, replica: &Sight) -> Option<Violation> {
    match (source, replica) {
        (Err(error), _) => Some(Violation::of_error(Check::Replica, Problem::SourceFails, error)),
        (_, Err(error)) if writes && error.class == ErrorClass::Sql => None,
        (_, Err(error)) => Some(Violation::of_error(Check::Replica, Problem::ReplicaFails, error)),
        (Ok(Some(source)), Ok(Some(replica))) => difference(
            Check::Replica,
            Witness::Replica,
            &source.to_content(),
            &replica.to_content(),
        ),
        (Ok(_), Ok(_)) => Some(Violation::new(Check::Replica, Problem::WrongPosition)),
    }
}
