//! Noticing what another program has written to a source or a replica.
//!
//! Both files carry the storage layer's seal, which any commit by SQLite breaks. While it is whole,
//! a file holds just what its position in the log says, and nothing has to be read to know that.
//!
//! - A source whose seal is broken logs its [`Digests`] with its next commit, and is sealed again.
//!   A replica that gets there compares them with its own, and goes on only if they are equal.
//! - A replica whose seal is broken takes nothing but a snapshot.
//! - Version 0.1 sealed nothing. Its sources are treated as broken ones. Its replicas go on
//!   unsealed, until they have matched some digests.

use super::{differences, digests};
use crate::change::binlog::diverged;
use crate::change::binlog::{Digests, Event, LogTable, replica_was_sealed};
use crate::exec::Context;
use crate::exec::ddl::internal;
use crate::{ErrorCode, Result, planted};

/// The last write of a transaction on a source, but for the end of its entry.
pub(crate) fn reseal_source(context: &mut Context<'_>) -> Result<()> {
    if context.pager.is_sealed()? {
        return Ok(());
    }
    if !planted!(ForeignWriteToSourceMissed) {
        let digests = match digests(context) {
            // A table that can't be read must not stop writes to the others. No replica matches this.
            Err(error) if matches!(error.code(), ErrorCode::Error | ErrorCode::Corrupt) => {
                Digests::new()
            }
            digests => digests?,
        };
        let mut part = Vec::new();
        Event::Digests(digests).append_to(&mut part);
        LogTable::open(context.pager, context.schema)?.append(&part)?;
    }
    context.pager.set_sealed(true)
}

/// Fails if another program has written to the replica.
pub(crate) fn require_untouched_replica(context: &mut Context<'_>) -> Result<()> {
    let is_broken = replica_was_sealed(context.schema) && !context.pager.is_sealed()?;
    if is_broken && !planted!(ForeignWriteToReplicaMissed) {
        return Err(diverged("another program has written to it"));
    }
    Ok(())
}

/// Fails unless the replica holds what its source held. If it does, it is sealed.
pub(crate) fn compare_replica(context: &mut Context<'_>, source: &Digests) -> Result<()> {
    if source.is_empty() {
        return Err(diverged("another program has left the source a table that can't be read"));
    }
    let names = differences(&digests(context)?, source).join(", ");
    if !names.is_empty() {
        return Err(diverged(format!(
            "they differ in {names}, as after a write by another program"
        )));
    }
    if replica_was_sealed(context.schema) { Ok(()) } else { internal::seal_replica(context) }
}
