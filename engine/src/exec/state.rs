//! What a connection keeps for its writes.

use std::any::Any;
use std::collections::VecDeque;

use crate::change::binlog::{Format, Pragmas};
use crate::change::{Capture, FirstRecords};
use crate::plan::write::WriteSettings;
use crate::unsafety::{Hazards, Reasons};
use crate::{Error, ErrorCode, Result};

/// The part of a connection's state that writes use.
#[derive(Default)]
pub(crate) struct WriteState {
    /// A plan made under other settings must be made again.
    pub(crate) settings: WriteSettings,
    /// Change data capture, if it is on. Plans don't depend on it.
    pub(crate) capture: Option<Capture>,
    /// Savepoints save this, those of statements too, and rolling back to one restores it.
    pub(crate) deferred: DeferredViolations,
    /// Saved and restored as `deferred` is.
    pub(crate) first_records: FirstRecords,
    /// There is one while a statement runs that goes to the replication log.
    pub(crate) recorder: Option<Box<Recorder>>,
    /// On a replica. The source has judged the foreign keys, and its count of violations may
    /// depend on the order of rows, and on statements that were logged as rows.
    pub(crate) is_replaying: bool,
    /// On a replica: the rowids that the running statement drew at random on the source.
    pub(crate) logged_rowids: VecDeque<i64>,
    /// The running statement has changed an object's definition.
    pub(crate) has_changed_definitions: bool,
    /// The plan that last wrote to the change log, which only the writer knows the type of.
    pub(super) log_plan: Option<Box<dyn Any + Send>>,
}

impl WriteState {
    /// To be called when a transaction has committed or rolled back.
    pub(crate) fn end_transaction(&mut self) {
        self.deferred = DeferredViolations::default();
        self.first_records = FirstRecords::default();
        self.settings.defer_foreign_keys = false;
    }

    /// `PRAGMA defer_foreign_keys`. Switching it off forgets the violations that it deferred.
    pub(crate) fn set_defer_foreign_keys(&mut self, on: bool) {
        self.settings.defer_foreign_keys = on;
        if !on {
            self.deferred = DeferredViolations::default();
        }
    }
}

/// The foreign-key violations that must be repaired before the transaction commits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct DeferredViolations {
    /// Of keys that are declared deferred.
    pub(super) declared: i64,
    /// Of any key, while `defer_foreign_keys` is on.
    pub(super) by_pragma: i64,
}

impl DeferredViolations {
    /// To be called before every commit. After an error, an explicit transaction stays open; the
    /// transaction of a lone statement is rolled back, and `changes()` is 0.
    pub(crate) fn check(self) -> Result<()> {
        if self.declared + self.by_pragma == 0 { Ok(()) } else { Err(foreign_key_failed()) }
    }
}

#[cold]
pub(super) fn foreign_key_failed() -> Error {
    Error::new(ErrorCode::Constraint, "FOREIGN KEY constraint failed")
}

/// What a statement does itself.
#[derive(Debug)]
pub(crate) enum Work {
    /// It changes rows. CREATE TABLE AS makes their table first, by that definition.
    Rows {
        sql: String,
        definition: Option<String>,
        hazards: Hazards,
    },
    Schema {
        sql: String,
    },
}

/// What [`record`](super::record) keeps of the running statement.
#[derive(Debug)]
pub(crate) struct Recorder {
    pub(super) format: Format,
    pub(super) pragmas: Pragmas,
    pub(super) time_ms: i64,
    pub(super) last_insert_rowid: i64,
    /// `None` once it has been done, and for a pragma.
    pub(super) work: Option<Work>,
    pub(super) random_rowids: Vec<i64>,
    /// Whether changes are only noted, because the text is sure to stand in for them.
    pub(super) is_muted: bool,
    pub(super) has_changed: bool,
    /// Why the statement is unsafe, if it has been logged as text all the same.
    pub(super) warning: Reasons,
    /// Those that aren't in the log's table yet.
    pub(super) events: Vec<u8>,
    pub(super) part_count: u64,
    /// The table of the last row event.
    pub(super) table: Option<String>,
}
