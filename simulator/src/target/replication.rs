//! What a target adds if it has [`Capabilities::replication`](super::Capabilities::replication).
//!
//! The log is switched and purged by pragmas, as any other SQL. These traits are the rest: reading
//! entries on one machine, and applying them on another.

use std::any::Any;

use super::Connection;
use crate::value::{ErrorClass, SqlError};

/// A place in a replication log.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LogPosition {
    /// How many transactions have been logged since the log was switched on.
    pub number: u64,
    /// Tells this place from the one with the same number in any other history.
    pub hash: Vec<u8>,
}

/// One transaction, or a snapshot of the whole database.
#[derive(Debug)]
pub struct LogEntry {
    /// The number of the position that it leads to.
    pub number: u64,
    /// Whether it is a snapshot.
    pub is_snapshot: bool,
    /// The transaction's statements that changed something, in order.
    pub statements: Vec<LoggedStatement>,
    /// What a replica needs, in the target's own form. It goes to another machine, so it must be plain data.
    pub payload: Box<dyn Any>,
}

/// How one statement stands in the log.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LoggedStatement {
    /// Its text, or none if it was logged as rows.
    pub sql: Option<String>,
    /// Whether the source warned that it is unsafe.
    pub warned: bool,
}

/// Reads a database's log, and hands out only what is durable.
///
/// A request that can't be met, such as one for a purged entry, fails with [`ErrorClass::Sql`].
pub trait Source {
    /// Sets how long it waits for a lock.
    fn set_busy_timeout(&mut self, timeout: std::time::Duration) -> Result<(), SqlError>;

    /// The transaction that follows the one with this number, if there is one yet.
    fn entry_after(&mut self, number: u64) -> Result<Option<LogEntry>, SqlError>;

    /// The whole database, as of its newest transaction.
    fn snapshot(&mut self) -> Result<LogEntry, SqlError>;
}

/// Makes a database follow another's log.
pub trait Replica {
    /// The connection that applies entries.
    fn connection(&self) -> &dyn Connection;

    /// Applies an entry, whole or not at all. A transaction that it has already is skipped, and one
    /// that doesn't fit fails with [`ErrorClass::Sql`]. A snapshot replaces whatever it holds.
    /// After a success, the replica keeps the entry through any crash, also one that it skipped.
    fn apply(&mut self, entry: &LogEntry) -> Result<(), SqlError>;
}

pub(super) fn unsupported() -> SqlError {
    SqlError::new(ErrorClass::Other, "the target has no replication")
}
