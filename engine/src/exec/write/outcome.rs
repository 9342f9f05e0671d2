//! What a write that has failed reports back.

use crate::Error;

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
