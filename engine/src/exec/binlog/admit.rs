//! Whether a replica takes an entry.

use super::seal::require_untouched_replica;
use crate::catalog::{Entry, REPLICA_TABLE};
use crate::change::binlog::{EntryKind, Header, Position, needs_resync, read_replica_position};
use crate::exec::Context;
use crate::{Error, Result};

/// Fails unless the database is a replica, or empty.
fn require_replica(context: &mut Context<'_>) -> Result<()> {
    if context.schema.has_replication_log() {
        return Err(Error::sql("the database is not a replica: it has a log of its own"));
    }
    if context.schema.table(REPLICA_TABLE).is_none() && !Entry::read_all(context.pager)?.is_empty()
    {
        return Err(Error::sql("the database is not a replica, and not empty"));
    }
    Ok(())
}

/// The position of a replica that can go on from there, or `None` for an empty database.
pub(crate) fn trusted_position(context: &mut Context<'_>) -> Result<Option<Position>> {
    require_replica(context)?;
    require_untouched_replica(context)?;
    read_replica_position(context.pager, context.schema)
}

/// The replica's position, if the entry is one that it has. Fails if the entry doesn't fit.
///
/// With `starts_over`, any snapshot fits. Otherwise one does that is as new as the replica, since
/// equal positions don't make equal content once another program has written to either side.
pub(crate) fn covering_position(
    context: &mut Context<'_>,
    header: &Header,
    starts_over: bool,
) -> Result<Option<Position>> {
    let is_snapshot = header.kind == EntryKind::Snapshot;
    let position = if is_snapshot {
        require_replica(context)?;
        if starts_over { None } else { read_replica_position(context.pager, context.schema)? }
    } else {
        let needs_snapshot = || Error::sql("gap in the log: a new replica needs a snapshot");
        Some(trusted_position(context)?.ok_or_else(needs_snapshot)?)
    };
    let Some(position) = position else { return Ok(None) };
    position.require_source(&header.base.source)?;
    if header.base.number < position.number {
        return Ok(Some(position));
    }
    if header.base.number == position.number {
        return position.require_hash(&header.base.hash).map(|()| None);
    }
    if is_snapshot {
        return Ok(None);
    }
    Err(needs_resync(format!(
        "gap in the log: the replica needs transaction {}, but was given {}",
        position.number + 1,
        header.number()
    )))
}
