//! Gives the reference a change log of the kind that a target's dialect declares.
//!
//! The two logs are compared by their digest. So the reference's may have any order and any
//! transaction ids, and needs no images or schema changes.

use super::Entry;
use crate::check::reference::Reference;
use crate::check::schedule::Line;
use crate::coverage::{Counter, Coverage};
use crate::sql::CommitLog;
use crate::value::{SqlError, Value};

/// Makes the tables, as switching capture on does.
pub(in crate::check) fn set_up(reference: &Reference, log: &CommitLog) -> Result<(), SqlError> {
    log.set_up.iter().try_for_each(|sql| reference.ask(sql, &[]).map(drop))
}

pub(in crate::check) fn write(
    reference: &Reference,
    log: &CommitLog,
    line: &Line,
    entries: &[Entry],
    coverage: &mut Coverage,
) -> Result<(), SqlError> {
    for entry in entries.iter().filter(|entry| !entry.is_schema_change()) {
        let change =
            [Value::Integer(entry.operation), Value::text(&*entry.table), entry.id.clone()];
        reference.ask(log.append_change, &[&stamp(line)[..], &change].concat())?;
        reference.ask(log.after_append, &[])?;
        coverage.mark(Counter::CdcRecordsChecked, true);
    }
    Ok(())
}

/// Adds the commit record of the transaction that `line` has committed, if it logged anything.
pub(in crate::check) fn close(reference: &Reference, log: &CommitLog, line: &Line) {
    // The log is gone if its making was rolled back, and then nothing has been logged.
    let appended = reference.ask(log.append_commit, &stamp(line));
    let _ = appended.and_then(|_| reference.ask(log.after_append, &[]));
}

/// The time, and an id for the transaction.
fn stamp(line: &Line) -> [Value; 2] {
    [line.record.clock, line.snapshot_since.0 as i64].map(Value::Integer)
}
