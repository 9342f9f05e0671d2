//! Errors that come from the world and not from the SQL: each needs a fault or a rival behind it.

use super::Finding;
use super::compare::{is_schema_pragma, show_error};
use super::doubt::PLANNER_ERROR;
use super::script::{Part, Script};
use crate::case::JournalMode;
use crate::history::{Operation, Origin, Outcome, Record};
use crate::promise::Check;
use crate::sql::{Kind, Pragma};
use crate::target::Capabilities;
use crate::value::ErrorClass;
use crate::verdict::Failure;
use crate::world::Moment;

/// Whether the record's error is one that the reference has no say on, as it knows no faults or rivals.
///
/// `after_fault` tells whether a fault has hit the connection since it was last at rest: SQLite can
/// stay in an error state until its transaction and statements have ended.
pub(super) fn is_from_the_world(record: &Record, after_fault: bool, target: &Capabilities) -> bool {
    match record.error_class() {
        Some(ErrorClass::Busy | ErrorClass::Io) => true,
        // Without a fault, it may be a table that has run out of rowids.
        Some(ErrorClass::Full) => after_fault,
        Some(ErrorClass::Locked) => {
            record.before.has_open_query || record.before.in_transaction && is_physical(record)
        }
        Some(ErrorClass::Corrupt) => {
            target.shares_sqlite_bugs && after_fault && stems_from_half_loaded_schema(record)
        }
        _ => false,
    }
}

/// SQLite 3.55.0 has a bug: while a query is open, it doesn't clear a schema that it failed to load.
/// Each later load then trips over the first thing that a load defines, the schema table itself.
fn stems_from_half_loaded_schema(record: &Record) -> bool {
    const MESSAGE: &str = "malformed database schema (sqlite_master) - table x already exists";
    record.before.has_open_query && record.error().is_some_and(|error| error.message == MESSAGE)
}

/// SQLite has a bug: it undoes a failed ALTER TABLE in the file, but may go on compiling against its
/// result until the transaction ends. This tells whether an answer is one that compiling decides.
pub(super) fn may_stem_from_undone_schema(record: &Record) -> bool {
    matches!(record.outcome, Outcome::Rejected(_))
        // A statement that was prepared earlier is compiled again as it starts.
        || record.error_class() == Some(ErrorClass::Sql)
        || record.sql().is_some_and(is_schema_pragma)
}

/// SQLite has a bug: when a rollback fails, the connection's cache stays as it is until its queries
/// have ended. Other statements fail meanwhile, but the pragmas for the file's header read from it.
pub(super) fn may_read_undone_header(record: &Record) -> bool {
    let reads_header = |pragma: Pragma| {
        pragma.value.is_none() && ["user_version", "schema_version"].contains(&pragma.name.as_str())
    };
    record.before.has_open_query
        && record.sql().and_then(|sql| Pragma::parse(&sql.text)).is_some_and(reads_header)
}

fn is_physical(record: &Record) -> bool {
    record.sql().is_some_and(|sql| sql.kind == Kind::Physical)
}

pub(super) fn check(script: &Script) -> Option<Finding> {
    script.lines.iter().find_map(|line| {
        let (record, error) = (line.record, line.record.error()?);
        let (check, summary) = match error.class {
            _ if record.origin == Origin::LivenessProbe => {
                (Check::Hang, "the target can't commit, though the faults have stopped")
            }
            ErrorClass::Io if !line.after_fault => {
                (Check::Error, "an I/O error has no fault behind it")
            }
            ErrorClass::Busy if !has_rival(script, record, line.snapshot_since) => {
                (Check::Error, "a busy error has no rival")
            }
            _ if line.part == Part::Compared
                || line.is_misled
                || is_from_the_world(record, line.after_fault, script.capabilities) =>
            {
                return None;
            }
            // SQL errors of engine-specific statements, and of queries whose table changed under them.
            ErrorClass::Sql | ErrorClass::Aborted
                if !matches!(record.operation, Operation::Connect) =>
            {
                return None;
            }
            // The reference has that bug too, but isn't asked about this statement.
            _ if script.capabilities.shares_sqlite_bugs && error.message == PLANNER_ERROR => {
                return None;
            }
            _ if matches!(record.operation, Operation::Connect) => {
                (Check::Error, "the connection could not be opened")
            }
            _ => (Check::Error, "the statement failed for no reason"),
        };
        let failure =
            Failure::new(check, summary).showing(vec!["success".to_owned()], show_error(error));
        Some(Finding::in_record(record, failure))
    })
}

/// Whether another connection held a lock that this operation could have needed, or has made its snapshot stale.
fn has_rival(script: &Script, blocked: &Record, snapshot_since: Moment) -> bool {
    let readers_block = script.history.settings.journal_mode != JournalMode::Wal
        || is_physical(blocked)
        || matches!(blocked.operation, Operation::Connect);
    script.lines.iter().any(|line| {
        let other = line.record;
        if other.conn == blocked.conn || other.start > blocked.end {
            return false;
        }
        // Even a reader takes locks for a moment, and may have to recover the log first.
        let was_running = other.end > blocked.start;
        let held_lock = line.next_at > blocked.start
            && (line.may_hold_write_lock || readers_block && other.after.holds_snapshot);
        let moved_log = other.end > snapshot_since
            && (other.logged_at.is_some() || is_physical(other) || other.faulted);
        was_running || held_lock || moved_log
    })
}
