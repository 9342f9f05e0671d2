//! A database in WAL mode: opening its log, and keeping up with what other processes append.

use std::sync::{Arc, Mutex, OnceLock};

use super::names::{refusal, require_name};
use super::{Shared, Store};
use crate::io::{Access, File, Lock};
use crate::storage::files::{cannot_open, is_forbidden, open};
use crate::storage::lock::{Guard, LockTable, Slot};
use crate::storage::wait::{Attempt, IoMutex, IoMutexGuard, Stop, hold};
use crate::storage::wal::{LogEnd, LogWriter, SharedIndex};
use crate::{Error, ErrorCode, Result};

pub(super) struct Log {
    pub(super) role: Role,
    /// It is opened when there is something to read or write, by the holder of `state`.
    pub(super) file: Mutex<Option<Arc<dyn File>>>,
    /// Last, because it has the lock that guards the other files.
    state: IoMutex<LogState>,
}

pub(super) enum Role {
    /// It takes part in the shared index.
    Member(SharedIndex),
    /// It may not write that file.
    Observer(Observer),
}

#[derive(Default)]
pub(super) struct Observer {
    /// Once there is such a file it stays, as its removal needs the database's exclusive lock.
    pub(super) shm: OnceLock<(Arc<dyn File>, Arc<LockTable>)>,
}

/// Whoever writes, syncs or replaces the log file holds this meanwhile.
#[derive(Default)]
pub(super) struct LogState {
    pub(super) writer: LogWriter,
    /// The file is open for writing.
    pub(super) is_writable: bool,
    pub(super) has_durable_name: bool,
    /// What recovery found, if no other process had the log open then.
    pub(super) as_found: Option<LogEnd>,
    /// Shared, so that no other process removes the log. `None` once this one has done so.
    pub(super) database_lock: Option<Guard>,
}

impl Log {
    #[inline]
    pub(super) fn index(&self) -> Option<&SharedIndex> {
        match &self.role {
            Role::Member(index) => Some(index),
            Role::Observer(_) => None,
        }
    }

    #[inline]
    pub(super) fn writable_index(&self) -> Result<&SharedIndex> {
        let cause = "its -shm file can't be written, or made in that folder";
        self.index().ok_or_else(|| Error::from(ErrorCode::ReadOnly).with_cause(cause))
    }

    pub(super) fn open_file(&self) -> Option<Arc<dyn File>> {
        hold(&self.file).clone()
    }

    pub(super) fn replace_file(&self, file: Option<Arc<dyn File>>) {
        // Closing the old handle is a call to the outside, so it waits until the mutex is released.
        let old = std::mem::replace(&mut *hold(&self.file), file);
        drop(old);
    }
}

impl Store {
    pub(super) fn open_log(&self, database_lock: Guard) -> Attempt<Arc<Log>> {
        // The files beside a name that has been lost are another database's.
        self.require_database_name()?;
        let role = if self.is_alone {
            Role::Member(SharedIndex::private(self.io.clone()))
        } else if self.may_write {
            match self.io.open(&self.paths.shm, Access::Create) {
                Ok(file) => Role::Member(self.join_index(file.into())?),
                Err(error) if is_forbidden(&error) => Role::Observer(Observer::default()),
                Err(error) => return Err(cannot_open(&self.paths.shm, error).into()),
            }
        } else {
            Role::Observer(Observer::default())
        };
        let state = LogState { database_lock: Some(database_lock), ..LogState::default() };
        Ok(Arc::new(Log { role, file: Mutex::default(), state: IoMutex::new(state) }))
    }

    /// Whoever uses the index has a lock on its database. So if this file has none, it isn't that one.
    fn join_index(&self, file: Arc<dyn File>) -> Attempt<SharedIndex> {
        let is_unlocked =
            || self.locks.held_elsewhere(Slot::Database).map(|it| it == Lock::Unlocked);
        if is_unlocked()?
            && file.lock_of_others(Slot::InUse.bytes())? != Lock::Unlocked
            && is_unlocked()?
        {
            let cause = "its log belongs to a database that had this name, and is still open";
            return Err(Stop::LockedBecause(cause));
        }
        SharedIndex::join(self.io.clone(), file)
    }

    /// Fails unless the next to open this file would share its log and index.
    pub(super) fn require_names(&self, log: &Log) -> Result<()> {
        self.require_database_name()?;
        let cause = "its log has been moved or deleted: close it, and open it again";
        require_name(log.open_file().as_deref(), cause)?;
        // People delete it as a cure, and have no reason to rename it, which is dearer to notice.
        match log.index().and_then(|index| index.file.as_ref()) {
            Some(file) if file.link_count()? == 0 => {
                Err(refusal("its -shm file has been deleted: close it, and open it again"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn hold_log<'a>(&self, log: &'a Log) -> Result<IoMutexGuard<'a, LogState>> {
        log.state.lock(&*self.io, &*self.database)
    }

    /// The log file, which must have frames.
    pub(super) fn log_file(&self, log: &Log) -> Result<Arc<dyn File>> {
        match log.open_file() {
            Some(file) => Ok(file),
            None => self.log_file_for(log, &*self.hold_log(log)?),
        }
    }

    /// The same, for one who holds the state.
    pub(super) fn log_file_for(&self, log: &Log, _: &LogState) -> Result<Arc<dyn File>> {
        if let Some(file) = log.open_file() {
            return Ok(file);
        }
        self.require_database_name()?;
        let file: Arc<dyn File> = open(&*self.io, &self.paths.log, Access::Read)?.into();
        log.replace_file(Some(file.clone()));
        Ok(file)
    }

    /// Brings this process's index up to the shared one, and runs `then` in that same instant.
    #[inline]
    pub(super) fn catch_up<T>(
        &self,
        log: &Arc<Log>,
        index: &SharedIndex,
        then: impl FnOnce(&mut Shared, LogEnd) -> Attempt<T>,
    ) -> Attempt<T> {
        let current_end = |shared: &Shared| {
            let is_open = shared.log.as_ref().is_some_and(|open| Arc::ptr_eq(open, log));
            index.end().filter(|_| is_open).ok_or(Stop::Unsettled)
        };
        let mut shared = self.shared();
        let mut end = current_end(&shared)?;
        if shared.log_end != Some(end) {
            drop(shared);
            self.require_names(log)?;
            index.map(end.frame_count, false)?;
            shared = self.shared();
            end = current_end(&shared)?;
            let pages = index.pages(shared.known_frames(&end).unwrap_or(0)..end.frame_count);
            // The tables of a log that has been reset are overwritten without any lock on them.
            let pages = pages.filter(|_| !index.was_reset_since(&end)).ok_or(Stop::Unsettled)?;
            shared.follow(end, &pages);
        }
        then(&mut shared, end)
    }
}
