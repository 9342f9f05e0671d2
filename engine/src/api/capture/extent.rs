//! How far a change log reaches, and waiting for it to grow.

use std::time::Duration;

use crate::change::find_log;
use crate::exec::Context;
use crate::exec::write::largest_rowid_given;
use crate::storage::TableCursor;
use crate::{Connection, Error, ErrorCode, Result, Statement};

/// The committed records of a log, in one snapshot.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    /// The id before that of the oldest record.
    pub purged_up_to: i64,
    /// The largest id that has been given out.
    pub newest: i64,
}

impl Extent {
    /// Fails if there is no such log, or if it has never reached the record `after`.
    pub(super) fn of(context: &mut Context<'_>, log: &str, after: i64) -> Result<Self> {
        let table = find_log(context.schema, log)?.cloned();
        let table = table.ok_or_else(|| Error::sql(format!("no such change log: {log}")))?;
        let newest = largest_rowid_given(context, &table)?;
        if after > newest {
            return Err(Error::sql(format!("{log} has no record {after}: it ends at {newest}")));
        }
        let uncommitted = context.write.first_records.get(table.tree());
        let newest = uncommitted.map_or(newest, |first| first - 1);
        let mut records = TableCursor::new(table.root);
        let oldest = records.first(context.pager)?.then(|| records.rowid());
        let purged_up_to = oldest.map_or(newest, |oldest| oldest.saturating_sub(1).min(newest));
        Ok(Self { purged_up_to, newest })
    }
}

impl Connection {
    /// Waits until the change log `log` has a committed record whose id is above `after`, whichever
    /// connection or process writes it. Returns `false` if `timeout` has passed first.
    ///
    /// With 0 the log needn't exist yet, and with -1 it waits only for the log to be made. It
    /// looks every 20 ms and holds no snapshot in between, so it can't be called in a transaction.
    /// A database that is locked counts as unchanged. An [interrupt](Self::interrupt_handle) ends
    /// the wait with [`ErrorCode::Interrupt`].
    pub fn wait_for_changes(&self, log: &str, after: i64, timeout: Duration) -> Result<bool> {
        self.session.borrow_mut().wait_until(timeout, |context| {
            let is_to_come = after <= 0 && find_log(context.schema, log)?.is_none();
            Ok(!is_to_come && Extent::of(context, log, after)?.newest > after)
        })
    }

    /// A query that is left unfinished, so that all others share its snapshot.
    pub(super) fn pin_snapshot(&self) -> Result<Statement<'_>> {
        let mut query = self.prepare("SELECT EXISTS (SELECT 1 FROM sqlite_schema)")?;
        query.step()?.ok_or(ErrorCode::NoRows)?;
        Ok(query)
    }
}
