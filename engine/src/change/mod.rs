//! The stream of row changes.
//!
//! One function changes rows, and it describes each change as a [`RowChange`]. Whatever must
//! follow the data listens to that stream and to nothing else, so it can't miss the work of a
//! trigger, a cascade, an upsert or a REPLACE.

pub(crate) mod binlog;
mod capture;
mod image;
mod key;
mod record;

pub use capture::DEFAULT_LOG;
pub(crate) use capture::{Capture, FirstRecords, WIDE_LOG, find_log, is_log};
pub use image::Image;
pub(crate) use key::{hidden_rowid, primary_key, primary_key_places, row_id};
pub use record::Operation;
pub(crate) use record::{Draft, SCHEMA_RECORD, STATEMENT_KEY, SchemaChange};

use crate::Value;

/// One row that was inserted, updated or deleted.
///
/// An image has a value for each column, then the rowid. An INTEGER PRIMARY KEY's own place holds
/// NULL, and so does the rowid's in a WITHOUT ROWID table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RowChange<'a> {
    /// The places in an image that identify the row: the rowid, or the primary key.
    pub key: &'a [usize],
    /// `None` for an insert.
    pub before: Option<&'a [Value]>,
    /// `None` for a delete.
    pub after: Option<&'a [Value]>,
}

impl RowChange<'_> {
    /// Whether this is an update that leaves the row's key as it was.
    pub(crate) fn keeps_key(&self) -> bool {
        let (Some(before), Some(after)) = (self.before, self.after) else { return false };
        self.key.iter().all(|&place| before[place] == after[place])
    }
}
