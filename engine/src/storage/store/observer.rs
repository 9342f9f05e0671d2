//! Reading a database in WAL mode without being able to write the shared index.
//!
//! An observer can't set a read mark. It locks marks 0 and 1 as they are, which keeps out every
//! checkpoint and every reset, and reads the log for itself. If there is no `-shm` file, nobody is
//! writing, but there is also nothing to lock: it then looks for one after each read.

use std::sync::Arc;

use super::log::{Log, Observer};
use super::{Lease, Snapshot, Store};
use crate::io::{Access, File, Lock};
use crate::storage::files::{length_of, open_if_present};
use crate::storage::lock::{LockTable, Slot};
use crate::storage::wait::{Attempt, Stop};
use crate::storage::wal::{self, RecoveredLog};
use crate::{Error, ErrorCode, Result};

impl Store {
    pub(super) fn try_observe(
        &self,
        log: &Arc<Log>,
        observer: &Observer,
    ) -> Attempt<(Snapshot, Lease)> {
        let mut state = self.hold_log(log)?;
        if observer.shm.get().is_none()
            && let Some(file) = open_if_present(&*self.io, &self.paths.shm, Access::Read)?
        {
            self.require_database_name()?;
            let file: Arc<dyn File> = file.into();
            observer
                .shm
                .get_or_init(|| (file.clone(), LockTable::new(self.io.clone(), Some(file))));
        }
        let shm = observer.shm.get();
        let mut lease =
            Lease { log: Some(log.clone()), is_unguarded: shm.is_none(), ..Lease::default() };
        let is_in_use = || match shm {
            Some((_, locks)) => locks.held_elsewhere(Slot::InUse).map(|it| it != Lock::Unlocked),
            None => Ok(false),
        };
        let mut limit = None;
        if let Some((file, locks)) = shm {
            let share = |number| locks.try_shared(Slot::Mark(number))?.ok_or(Stop::Unsettled);
            (lease.read, lease.second_mark) = (Some(share(0)?), Some(share(1)?));
            if is_in_use()? {
                // A commit that is in the log and not in the index may yet fail.
                limit = wal::read_end(&**file)?.map(|end| end.frame_count);
            }
        }
        if log.open_file().is_none() {
            let file = open_if_present(&*self.io, &self.paths.log, Access::Read)?;
            log.replace_file(file.map(Arc::from));
        }
        let known = self.shared().log_end;
        let read =
            |file: Arc<dyn File>| wal::recover_from(&*file, known, limit.unwrap_or(u32::MAX));
        let RecoveredLog { end, pages } =
            log.open_file().map(read).transpose()?.unwrap_or_default();
        if limit.is_none() && is_in_use()? || self.require_intact(&lease).is_err() {
            return Err(Stop::Unsettled);
        }
        if known != Some(end) {
            self.require_names(log)?;
        }
        let is_leftover = known.is_none() && end.frame_count > 0 || state.writer.is_doubtful;
        state.writer.is_doubtful = is_leftover && limit.is_none();
        let mut shared = self.shared();
        // An empty log tells nothing of what has gone through it, and one that was read from its
        // start has nothing to do with the known one.
        if pages.len() == end.frame_count as usize && (shm.is_some() || known != Some(end)) {
            shared.start_over();
        }
        shared.follow(end, &pages);
        lease.end = end;
        Ok((shared.newest.clone(), lease))
    }

    pub(super) fn require_no_late_writer(&self) -> Result<()> {
        if length_of(&*self.io, &self.paths.shm)?.is_none() {
            return Ok(());
        }
        let cause = "another process has opened it since this transaction began: begin again";
        Err(Error::from(ErrorCode::Busy).with_cause(cause))
    }
}
