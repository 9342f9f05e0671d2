//! Replication's work on a database: copying and comparing whole databases, and applying events.
//! The formats are in [`crate::change::binlog`].

mod admit;
mod apply;
mod copy;
mod digest;
pub(crate) mod seal;
mod snapshot;
mod tree;

use crate::Result;
use crate::catalog::{Entry, belongs_to_replication};
use crate::storage::Pager;
pub(crate) use admit::{covering_position, trusted_position};
pub(crate) use apply::Applier;
pub(crate) use copy::complete_copy;
pub(crate) use digest::{differences, digests};
pub(crate) use snapshot::{send_check, send_snapshot};

/// The rows of `sqlite_schema` that a source and its replicas have in common, oldest first.
fn replicated_entries(pager: &mut Pager) -> Result<Vec<Entry>> {
    let mut entries = Entry::read_all(pager)?;
    entries.retain(|entry| !belongs_to_replication(&entry.table));
    Ok(entries)
}
