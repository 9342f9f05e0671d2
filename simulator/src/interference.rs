//! What a target did when someone else had been at its files: the part of the history that
//! [`crate::check`] reads for it. Each trial runs on copies, and leaves the run's own files alone.

use crate::replication::Sight;
use crate::value::{Row, SqlError};
use crate::world::Moment;

#[derive(Debug)]
pub(crate) struct Trial {
    /// The run's end has none.
    pub step: Option<usize>,
    pub at: Moment,
    pub interference: Interference,
}

#[derive(Debug)]
pub(crate) enum Interference {
    /// Files lost their names between two commits. Then the target closed the database.
    Move {
        how: Move,
        second_commit: Result<(), SqlError>,
        /// What SQLite then finds of the first commit: a row with 1 if it is there.
        first_commit: Result<Vec<Row>, SqlError>,
        /// Whether the WAL's old name then leads to anything but what the others put there.
        disturbs_old_name: bool,
    },
    /// The target was asked to write to a file with an extension's bytes at the end of each page.
    ReservedBytes { write: Result<(), SqlError> },
    /// The target was asked to write to a replica.
    WriteToReplica { write: Result<(), SqlError> },
    /// SQLite ran `sql` on one of two equal databases. Then the replica was brought up to date.
    Visit { side: Side, sql: String, writes: bool, source: Box<Sight>, replica: Box<Sight> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Move {
    /// The database and its WAL are renamed, and another pair takes their names.
    Both,
    /// The database is renamed, and its WAL stays behind.
    Database,
    /// The WAL is deleted.
    Wal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Source,
    Replica,
}
