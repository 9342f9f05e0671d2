//! Replication's work on a database: recording statements, copying and comparing whole databases,
//! and applying events. The formats are in [`crate::change::binlog`].

mod admit;
mod apply;
mod copy;
mod digest;
pub(crate) mod record;
pub(crate) mod seal;
mod snapshot;
mod tree;

use crate::catalog::{Entry, belongs_to_replication};
use crate::change::binlog::needs_resync;
use crate::storage::Pager;
use crate::{Error, Result};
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

/// The replica isn't in the state that the source was in when it logged an event.
#[cold]
pub(crate) fn diverged(how: impl std::fmt::Display) -> Error {
    needs_resync(format!("the replica has diverged from its source: {how}"))
}
