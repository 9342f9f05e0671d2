//! Beginning a transaction in WAL mode: a reader takes a read mark, and a writer the write lock.

use std::sync::Arc;

use super::log::{Log, Role};
use super::{Lease, Snapshot, Store};
use crate::Result;
use crate::storage::lock::{Guard, MARK_COUNT, Slot};
use crate::storage::wait::{Attempt, Stop};
use crate::storage::wal::{LogEnd, SharedIndex, Version};

impl Store {
    #[inline]
    pub(super) fn try_read_mark(&self, log: Arc<Log>) -> Attempt<(Snapshot, Lease)> {
        let index = match &log.role {
            Role::Member(index) => index,
            Role::Observer(observer) => return self.try_observe(&log, observer),
        };
        let mark = choose_mark(index, &self.settled_end(&log, index, false)?)?;
        // Until the lock was held, the mark could be moved, and checkpoints could pass it.
        let (snapshot, end, floor) = self.catch_up(&log, index, |shared, end| {
            let floor = match mark.slot() {
                Slot::Mark(0) if is_all_copied(index, &end) => shared.index.end(),
                Slot::Mark(number @ 1..) if index.mark(number) <= end.frame_count => {
                    Version::default()
                }
                _ => return Err(Stop::Unsettled),
            };
            Ok((shared.newest.clone(), end, floor))
        })?;
        Ok((snapshot, Lease { read: Some(mark), floor, end, log: Some(log), ..Lease::default() }))
    }

    /// The writer needs no mark: nobody else can reset the log, or add to it what a checkpoint
    /// could copy.
    #[inline]
    pub(super) fn try_write_lock(&self, log: &Arc<Log>) -> Attempt<(Snapshot, Lease)> {
        let index = log.writable_index()?;
        let Some(write) = index.locks.try_exclusive(Slot::Write)? else {
            // Recovery is no transaction, and is waited for whatever the timeout.
            return Err(if index.end().is_none() { Stop::Unsettled } else { Stop::Locked });
        };
        self.begin_with(log, index, write)
    }

    #[inline]
    pub(super) fn begin_with(
        &self,
        log: &Arc<Log>,
        index: &SharedIndex,
        write: Guard,
    ) -> Attempt<(Snapshot, Lease)> {
        self.settled_end(log, index, true)?;
        let (snapshot, end) =
            self.catch_up(log, index, |shared, end| Ok((shared.newest.clone(), end)))?;
        Ok((
            snapshot,
            Lease { write: Some(write), end, log: Some(log.clone()), ..Lease::default() },
        ))
    }
}

#[inline]
pub(super) fn is_all_copied(index: &SharedIndex, end: &LogEnd) -> bool {
    end.frame_count == 0 || index.copied() == end.frame_count
}

/// Locks the mark that holds checkpoints back least. If all are in use, an older one has to do.
#[inline]
fn choose_mark(index: &SharedIndex, end: &LogEnd) -> Attempt<Guard> {
    let share = |number| index.locks.try_shared(Slot::Mark(number));
    if is_all_copied(index, end)
        && let Some(mark) = share(0)?
    {
        return Ok(mark);
    }
    let marks = (1..MARK_COUNT).map(|number| (index.mark(number), number));
    let best = marks.filter(|&(mark, _)| mark <= end.frame_count).max();
    if best.is_none_or(|(mark, _)| mark < end.frame_count)
        && let Some(mark) = move_a_mark(index, end.frame_count)?
    {
        mark.downgrade()?;
        return Ok(mark);
    }
    share(best.ok_or(Stop::Unsettled)?.1)?.ok_or(Stop::Unsettled)
}

/// Moves a mark that nobody uses, and returns its exclusive lock.
pub(super) fn move_a_mark(index: &SharedIndex, frame_count: u32) -> Result<Option<Guard>> {
    for number in 1..MARK_COUNT {
        if let Some(mark) = index.locks.try_exclusive(Slot::Mark(number))? {
            index.set_mark(number, frame_count);
            return Ok(Some(mark));
        }
    }
    Ok(None)
}

/// Locks out the readers who use the log. `None` if there is one.
pub(super) fn try_lock_marks(index: &SharedIndex) -> Result<Option<Vec<Guard>>> {
    (1..MARK_COUNT).map(|number| index.locks.try_exclusive(Slot::Mark(number))).collect()
}
