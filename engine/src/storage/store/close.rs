//! Doing away with the log: when the last process closes the database, or it leaves WAL mode.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::checkpoint::Checkpoint;
use super::log::Log;
use super::marks::try_lock_marks;
use super::names::refusal;
use super::{Lease, Snapshot, Store};
use crate::io::{File, Lock};
use crate::storage::Synchronous;
use crate::storage::files::{length_of, remove_if_present};
use crate::storage::lock::Slot;
use crate::storage::wait::{Attempt, Backoff, Stop, retry};
use crate::storage::wal::{self, SharedIndex};
use crate::{Result, planted};

impl Store {
    /// Takes the database's exclusive lock, if no other process has it open.
    fn is_last(&self, log: &Log) -> Result<bool> {
        self.hold_log(log)?.database_lock.as_ref().map_or(Ok(false), |lock| lock.try_upgrade())
    }

    fn close(&self) -> Result<()> {
        let log = self.shared().log.clone();
        let Some(log) = &log else { return self.create_if_asked() };
        let Some(index) = log.index() else { return Ok(()) };
        if !self.is_last(log)? && !planted!(CloseIgnoresOtherProcesses) {
            return Ok(());
        }
        let has_moved = self.database.has_moved()? && !planted!(MovedDatabaseWritten);
        if self.read_only {
            // The log is left to the next writer, unless a visitor has made it and written nothing.
            if !has_moved && length_of(&*self.io, &self.paths.log)? == Some(0) {
                self.io.remove(&self.paths.log)?;
            }
        } else if has_moved {
            self.save_log_of_moved_database(log, index)?;
        } else if index.end().is_none() || index.end() != self.hold_log(log)?.as_found {
            retry(&*self.io, Duration::ZERO, || self.remove_log(log, index))?;
        }
        if !has_moved || index.locks.held_elsewhere(Slot::InUse)? == Lock::Unlocked {
            self.remove_own(index.file.as_deref(), &self.paths.shm)?;
        }
        Ok(())
    }

    /// A file that was asked not to be in WAL mode needs a header to say so.
    fn create_if_asked(&self) -> Result<()> {
        let newest = self.newest();
        if newest.page_count > 0 || newest.format.wal_mode || self.read_only {
            return Ok(());
        }
        let (mut snapshot, mut lease) = self.begin_write(Duration::ZERO)?;
        if snapshot.page_count == 0 {
            self.lock_for_commit(&mut lease, Duration::ZERO)?;
            let transaction = (&mut snapshot, &mut lease);
            self.commit_empty_database(&mut *self.pass_gate()?, transaction, Synchronous::Full)?;
        }
        Ok(())
    }

    /// Removes the file of that name, unless it is no longer the one that is open.
    fn remove_own(&self, file: Option<&dyn File>, path: &Path) -> Result<bool> {
        let has_moved = file.unwrap_or(&*self.database).has_moved()?;
        if has_moved && !planted!(CloseRemovesAnothersWal) {
            return Ok(false);
        }
        Ok(remove_if_present(&*self.io, path)?)
    }

    /// Copies all of the log, which takes that it has no reader.
    fn copy_all(&self, log: &Arc<Log>, index: &SharedIndex, syncs_late: bool) -> Attempt<()> {
        let (synchronous, backoff) = (Synchronous::Full, Backoff::new(Duration::ZERO));
        let mut checkpoint = Checkpoint { log, index, synchronous, backoff, syncs_late };
        let (end, copied) = self.copy_what_readers_allow(&mut checkpoint)?;
        if copied < end.frame_count {
            return Err(Stop::Locked);
        }
        Ok(self.catch_up_on_database_sync(synchronous)?)
    }

    fn remove_log(&self, log: &Arc<Log>, index: &SharedIndex) -> Attempt<()> {
        self.settled_end(log, index, false)?;
        self.copy_all(log, index, planted!(WalTruncatedBeforeSync))?;
        // Power loss must not bring it back: it may end with a commit that has failed.
        if self.remove_own(log.open_file().as_deref(), &self.paths.log)? {
            self.io.sync_directory(&self.paths.log)?;
        }
        Ok(())
    }

    /// Copies the log to a database that has moved without it, or with it to names unknown.
    ///
    /// If the log still has its name it must go, or the next file of that name would take it for
    /// its own. But one may have done so already, and have written to it and to the index.
    fn save_log_of_moved_database(&self, log: &Log, index: &SharedIndex) -> Result<()> {
        let (Some(file), Some(own)) = (log.open_file(), self.shared().log_end) else {
            return Ok(());
        };
        let is_disputed = !file.has_moved()? && index.end() != Some(own);
        if is_disputed && (index.was_reset_since(&own) || index.being_copied() > own.frame_count) {
            return Err(refusal("the file has been moved, and another has overwritten its log"));
        }
        let is_current = is_disputed || index.end() == Some(own);
        let found =
            wal::recover_from(&*file, None, if is_current { own.frame_count } else { u32::MAX })?;
        if is_current && own.frame_count > 0 && !found.end.continues(&own) {
            return Err(refusal("the file has been moved, and another has overwritten its log"));
        }
        let mut shared = self.shared();
        shared.start_over();
        shared.follow(found.end, &found.pages);
        let plan = shared.plan_checkpoint(&found.end, 0..found.end.frame_count);
        drop(shared);
        if found.end.frame_count > 0 {
            self.copy_frames(&plan, &*file)?;
        }
        self.database.sync()?;
        if !is_disputed && self.remove_own(Some(&*file), &self.paths.log)? {
            self.io.sync_directory(&self.paths.log)?;
        }
        Ok(())
    }

    /// Begins a write transaction that will use no log, and does away with one that is there. That
    /// takes the database to itself: no other process may have it open, and no connection read it.
    pub(in crate::storage) fn begin_write_without_log(
        &self,
        timeout: Duration,
    ) -> Result<(Snapshot, Lease)> {
        retry(&*self.io, timeout, || {
            let (snapshot, lease) = self.try_begin_write()?;
            let Some(log) = &lease.log else { return Ok((snapshot, lease)) };
            let _gate = self.pass_gate()?;
            let left = self.leave_wal_mode(log);
            if let Some(lock) = &self.hold_log(log)?.database_lock {
                lock.downgrade()?;
            }
            left
        })
    }

    /// Needs the write lock.
    fn leave_wal_mode(&self, log: &Arc<Log>) -> Attempt<(Snapshot, Lease)> {
        let index = log.writable_index()?;
        self.require_names(log)?;
        let _checkpoint = index.locks.try_exclusive(Slot::Checkpoint)?.ok_or(Stop::Locked)?;
        if !self.is_last(log)? {
            return Err(Stop::LockedBecause("another process has it open"));
        }
        self.copy_all(log, index, false)?;
        let _marks = try_lock_marks(index)?.ok_or(Stop::Locked)?;
        let _first_mark = index.locks.try_exclusive(Slot::Mark(0))?.ok_or(Stop::Locked)?;
        let mut lease =
            Lease { read: self.hold_log(log)?.database_lock.take(), ..Lease::default() };
        let mut shared = self.shared();
        shared.log = None;
        shared.start_over();
        let mut snapshot = shared.newest.clone();
        drop(shared);
        remove_if_present(&*self.io, &self.paths.log)?;
        remove_if_present(&*self.io, &self.paths.shm)?;
        self.io.sync_directory(&self.paths.log)?;
        lease.write = Some(self.locks.try_exclusive(Slot::Reserved)?.ok_or(Stop::Locked)?);
        self.examine(&mut snapshot, &lease)?;
        Ok((snapshot, lease))
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if self.persistent
            && !std::thread::panicking()
            && let Err(error) = self.close()
        {
            log::warn!("{} is left for the next open: {error}", self.paths.database.display());
        }
    }
}
