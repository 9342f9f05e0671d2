//! What a connection keeps for its writes, and what a write reports back.

use std::collections::VecDeque;

use super::log::LogPlan;
use crate::change::{Capture, FirstRecords};
use crate::exec::binlog::record::Recorder;
use crate::plan::write::WriteSettings;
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
    /// The plan that last wrote to the change log.
    pub(super) log_plan: Option<Box<LogPlan>>,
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

/// What the connection must do about a write that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Recovery {
    /// Undo this statement, with any schema change that it made.
    UndoStatement,
    /// OR FAIL: keep what the statement did, and commit it if there is no transaction around it.
    KeepRows,
    /// OR ROLLBACK: roll the whole transaction back.
    RollBackTransaction,
}

/// A write that failed.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) error: Error,
    pub(crate) recovery: Recovery,
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Self {
        Self { error, recovery: Recovery::UndoStatement }
    }
}
