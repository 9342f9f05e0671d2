//! Reading a change log, and rebuilding a database from one.
//!
//! `PRAGMA unstable_capture_data_changes_conn` makes a connection log its changes to a table.
//! [`Connection::captured_changes`](crate::Connection::captured_changes) reads that table as typed
//! records, and [`Connection::wait_for_changes`](crate::Connection::wait_for_changes) waits for
//! more. [`Connection::captured_snapshot`](crate::Connection::captured_snapshot) gives a new consumer
//! the rows to start from, and [`Connection::rebuild_from`](crate::Connection::rebuild_from) plays a
//! log back.

mod extent;
mod place;
mod read;
mod rebuild;
mod snapshot;

pub use crate::change::{DEFAULT_LOG, Image, Operation};
pub use read::Transactions;
pub use snapshot::Snapshot;

use crate::Value;
use crate::catalog::Table;
use crate::change;

/// The records of one committed transaction.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Transaction {
    /// The id of the first record that it wrote. A five-column log doesn't keep that, so all
    /// its transactions come as one, with `None`.
    pub id: Option<i64>,
    /// In order, and never empty. To go on later, read after the last one's id.
    pub records: Vec<Record>,
}

/// One row of a change log.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Record {
    /// Its `operation_id`.
    pub id: i64,
    /// When it was written, in Unix seconds.
    pub time: i64,
    /// What was done.
    pub operation: Operation,
    /// What it was done to.
    pub change: Change,
    /// Where it stands in its transaction. One that was written to a five-column log has no place.
    pub place: Option<Place>,
}

/// Where a [`Record`] stands in its transaction. It doesn't depend on where the reading began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The id of the transaction's first record.
    pub transaction_id: i64,
    /// Its number among the transaction's records, from 1.
    pub order: i64,
    /// Its number among those about the same table, from 1. `None` if earlier records of the
    /// transaction have been purged, so that they can't be counted.
    pub order_in_table: Option<i64>,
}

/// What a [`Record`] is about.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Change {
    /// A row.
    #[non_exhaustive]
    Row {
        /// The table's name at the time.
        table: String,
        /// The log's `id`: the rowid, or a WITHOUT ROWID table's key.
        key: Value,
        /// The row before an update or delete, in the modes `before` and `full`.
        before: Option<Image>,
        /// The row after an insert or update, in the modes `after` and `full`.
        after: Option<Image>,
        /// The columns of the table's primary key, or the rowid if it declares none.
        ///
        /// The schema as it is now tells which they are, so this is `None` once the table or one of
        /// those columns has lost its name. It is also `None` for a record without an image, if the
        /// table has both a primary key and a hidden rowid.
        primary_key: Option<Image>,
        /// If `key` is a rowid that no column holds: `rowid`, or another of its names that is free.
        hidden_rowid: Option<&'static str>,
    },
    /// A table, index, view or trigger, in the mode `full`.
    #[non_exhaustive]
    Schema {
        /// The object's name; for RENAME TO, its old one.
        name: String,
        /// A statement that makes the same change.
        sql: String,
    },
}

impl Change {
    /// `definition` is the table that has that name now.
    fn row(
        table: String,
        definition: Option<&Table>,
        key: Value,
        before: Option<Image>,
        after: Option<Image>,
    ) -> Self {
        let image = after.as_ref().or(before.as_ref());
        let primary_key = definition.and_then(|table| change::primary_key(table, &key, image));
        let hidden_rowid = definition.filter(|_| matches!(key, Value::Integer(_)));
        let hidden_rowid = hidden_rowid.and_then(change::hidden_rowid);
        Self::Row { table, key, before, after, primary_key, hidden_rowid }
    }
}
