//! Making commits durable after the fact: for a checkpoint, or for a reader that is about to tell
//! others of them.

use std::io::ErrorKind::{InvalidInput, ReadOnlyFilesystem};
use std::sync::Arc;

use super::log::{Log, LogState};
use super::names::refusal;
use super::{Lease, Snapshot, Store};
use crate::Result;
use crate::io::{Access, File};
use crate::storage::Synchronous;
use crate::storage::files::{is_forbidden, open, open_if_present, replace_with_copy};
use crate::storage::wal::Version;

impl Store {
    /// Makes sure that no crash can take back what a snapshot shows: commits that were made without
    /// a sync, that have been through a failed one, or that another process made.
    pub(in crate::storage) fn make_durable(
        &self,
        snapshot: &Snapshot,
        lease: &Lease,
    ) -> Result<()> {
        let shared = self.shared();
        let (lax, covered) = shared.lax_checkpoints;
        if shared.durable >= snapshot.version && lax == covered || snapshot.page_count == 0 {
            return Ok(());
        }
        let has_frames = shared.index.frame_count() > 0;
        drop(shared);
        if let Some(log) = lease.log.as_ref().filter(|_| has_frames) {
            self.make_log_durable(log, &mut *self.hold_log(log)?, snapshot.version)?;
        }
        self.sync_unless_unwritable(&*self.database)?;
        if !lease.uses_log() {
            let journal = open_if_present(&*self.io, &self.paths.journal, Access::Read)?;
            journal.map_or(Ok(()), |file| self.sync_unless_unwritable(&*file))?;
            self.io.sync_directory(&self.paths.journal)?;
        }
        let mut shared = self.shared();
        shared.durable = shared.durable.max(snapshot.version);
        shared.lax_checkpoints.1 = shared.lax_checkpoints.1.max(lax);
        Ok(())
    }

    /// A file system that can't be written may have no sync.
    fn sync_unless_unwritable(&self, file: &dyn File) -> Result<()> {
        match file.sync() {
            Err(error)
                if !self.may_write && matches!(error.kind(), InvalidInput | ReadOnlyFilesystem) =>
            {
                Ok(())
            }
            outcome => Ok(outcome?),
        }
    }

    /// Makes the log's frames durable, at least up to `version`.
    pub(super) fn make_log_durable(
        &self,
        log: &Log,
        state: &mut LogState,
        version: Version,
    ) -> Result<()> {
        if self.shared().durable >= version {
            return Ok(());
        }
        self.dispel_doubt(log, state)?;
        let file = self.log_file_for(log, state)?;
        if log.index().is_some() {
            state.writer.sync(&*file, false)?;
        } else {
            self.sync_unless_unwritable(&*file)?;
        }
        self.sync_log_name(state)?;
        let mut shared = self.shared();
        shared.durable = shared.durable.max(version);
        Ok(())
    }

    fn sync_log_name(&self, state: &mut LogState) -> Result<()> {
        if !state.has_durable_name {
            self.io.sync_directory(&self.paths.log)?;
            state.has_durable_name = true;
        }
        Ok(())
    }

    /// The log file, ready to be appended to. Needs the write lock.
    pub(super) fn log_for_writing(&self, log: &Log, state: &mut LogState) -> Result<Arc<dyn File>> {
        self.require_names(log)?;
        self.dispel_doubt(log, state)?;
        if !state.is_writable {
            self.require_one_name()?;
            log.replace_file(Some(open(&*self.io, &self.paths.log, Access::Create)?.into()));
            state.is_writable = true;
        }
        self.sync_log_name(state)?;
        self.log_file_for(log, state)
    }

    /// Replaces a log that was found, or has been through a failed sync, with a copy. A found one
    /// may also be a link, or another user's. If another process has it open, it has to do as it is.
    fn dispel_doubt(&self, log: &Log, state: &mut LogState) -> Result<()> {
        let LogState { writer, database_lock: Some(lock), .. } = state else { return Ok(()) };
        if !writer.is_doubtful {
            return Ok(());
        }
        let cause = "its last commits may not be on disk yet: open it for writing";
        let index = log.index().ok_or_else(|| refusal(cause))?;
        self.require_database_name()?;
        self.require_one_name()?;
        let was_exclusive = lock.is_exclusive();
        if !lock.try_upgrade()? {
            writer.is_doubtful = false;
            return Ok(());
        }
        // Readers go on with the old file meanwhile, and after an error this starts from it again.
        let replaced = match (index.end(), log.open_file()) {
            (Some(end), Some(file)) => {
                replace_with_copy(&*self.io, &self.paths.log, &*file, end.length()).map(|()| true)
            }
            _ => Ok(false),
        };
        if let Ok(true) = replaced {
            log.replace_file(None);
            writer.adopt_copy();
            (state.is_writable, state.has_durable_name, state.as_found) = (false, false, None);
        }
        if !was_exclusive {
            lock.downgrade()?;
        }
        match replaced {
            Err(error) if !is_forbidden(&error) => return Err(error.into()),
            _ => writer.is_doubtful = false,
        }
        Ok(())
    }

    /// A connection that promises durability can't build on a checkpoint that didn't.
    pub(super) fn catch_up_on_database_sync(&self, synchronous: Synchronous) -> Result<()> {
        let (lax, covered) = self.shared().lax_checkpoints;
        if synchronous != Synchronous::Off && covered < lax {
            self.database.sync()?;
            self.shared().lax_checkpoints.1 = lax;
        }
        Ok(())
    }
}
