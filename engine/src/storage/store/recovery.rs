//! Building the shared index from the log: when it is first opened, or its writer has died.

use std::sync::Arc;

use super::Store;
use super::log::Log;
use crate::io::{Access, HandOver};
use crate::planted;
use crate::storage::files::open_if_present;
use crate::storage::lock::{MARK_COUNT, Slot};
use crate::storage::wait::{Attempt, Stop};
use crate::storage::wal::{self, LogEnd, RecoveredLog, SharedIndex, UNUSED_MARK};

impl Store {
    /// The end of the log, after a recovery if that is needed. It is only a hint, unless the caller
    /// `holds_write_lock`.
    #[inline]
    pub(super) fn settled_end(
        &self,
        log: &Log,
        index: &SharedIndex,
        holds_write_lock: bool,
    ) -> Attempt<LogEnd> {
        match index.end() {
            Some(end) => Ok(end),
            None => self.settle(log, index, holds_write_lock),
        }
    }

    #[cold]
    fn settle(&self, log: &Log, index: &SharedIndex, holds_write_lock: bool) -> Attempt<LogEnd> {
        // A writer of this process finishes under the mutex. Taking the lock just after it would
        // turn the next writer away.
        let shared = self.shared();
        if let Some(end) = index.end() {
            return Ok(end);
        }
        let is_writing = index.locks.is_held_here(Slot::Write) && !holds_write_lock;
        if is_writing || planted!(TornIndexNotRecovered) && shared.log_end.is_some() {
            return Err(Stop::Unsettled);
        }
        drop(shared);
        let lock = |slot| index.locks.try_exclusive(slot)?.ok_or(Stop::Unsettled);
        let write = (!holds_write_lock).then(|| lock(Slot::Write)).transpose()?;
        if let Some(end) = index.end() {
            return Ok(end);
        }
        let _others = (lock(Slot::Checkpoint)?, lock(Slot::Recover)?);
        let end = self.recover(log, index);
        drop(write);
        end
    }

    fn recover(&self, log: &Log, index: &SharedIndex) -> Attempt<LogEnd> {
        let mut state = self.hold_log(log)?;
        self.require_names(log)?;
        if log.open_file().is_none() {
            let file = open_if_present(&*self.io, &self.paths.log, Access::Read)?;
            log.replace_file(file.map(Arc::from));
        }
        let file = log.open_file();
        let mut found = file.as_deref().map_or(Ok(RecoveredLog::default()), wal::recover)?;
        if found.end.frame_count == 0 {
            // No process must take this empty log for an earlier one that it knows.
            found.end = found.end.reset(&*self.io);
        }
        let RecoveredLog { end, pages } = &found;
        index.rebuild(&found)?;
        index.set_copied(0);
        index.set_being_copied(end.frame_count);
        index.set_mark(0, 0);
        for number in 1..MARK_COUNT {
            if let Some(_lock) = index.locks.try_exclusive(Slot::Mark(number))? {
                index.set_mark(number, if number == 1 { end.frame_count } else { UNUSED_MARK });
            }
        }
        index.announce(end);
        self.hand_over(HandOver::Commit);
        let mut shared = self.shared();
        let is_first = index.was_unused && shared.log_end.is_none();
        index.publish(end);
        let known = shared.known_frames(end).unwrap_or(0);
        shared.follow(*end, &pages[known as usize..]);
        drop(shared);
        state.writer.is_doubtful |= file.is_some();
        state.as_found = Some(*end).filter(|_| is_first && file.is_some());
        Ok(*end)
    }
}
