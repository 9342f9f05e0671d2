//! Committing, and the work that comes before the first write.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use super::{Attachment, LogState, Snapshot, Store};
use crate::io::{Access, File, HandOver};
use crate::storage::btree::empty_first_page;
use crate::storage::files::cannot_open;
use crate::storage::page::{PageNumber, Spares};
use crate::storage::wal::Commit;
use crate::storage::write_set::WriteSet;
use crate::storage::{Synchronous, journal, lock};
use crate::{Error, ErrorCode, Result};

impl Store {
    /// Makes `pages` the newest version, and moves the writer's `snapshot` on to it.
    /// Returns how many frames the log then has.
    pub(in crate::storage) fn commit(
        &self,
        snapshot: &mut Snapshot,
        pages: &WriteSet,
        attachment: Option<Attachment>,
        synchronous: Synchronous,
    ) -> Result<u32> {
        self.hand_over(HandOver::Commit);
        let mut log = self.hold_log()?;
        self.prepare(&mut log)?;
        self.require_names()?;
        if snapshot.page_count == 0 {
            self.commit_empty_database(&mut log, snapshot)?;
        }
        self.anchor(&mut log)?;
        self.catch_up_on_database_sync(synchronous)?;
        self.reset_log_if_checkpointed(&mut log);
        let commit = Commit {
            numbers: &pages.sorted_numbers(),
            copy_out: &|numbers, out| pages.copy_out(numbers, out),
            page_size: snapshot.format.page_size,
            page_count: pages.page_count,
            synchronous,
        };
        log.writer.append(&*self.io, &*self.log_file(), &commit)?;
        let frame_count = self.publish(snapshot, &commit, Some(pages), attachment);
        drop(log);
        self.hand_over(HandOver::Commit);
        Ok(frame_count)
    }

    /// Shows a logged commit to new snapshots, all at once.
    fn publish(
        &self,
        snapshot: &mut Snapshot,
        commit: &Commit<'_>,
        pages: Option<&WriteSet>,
        attachment: Option<Attachment>,
    ) -> u32 {
        let shared = &mut *self.shared();
        commit.numbers.iter().for_each(|&number| shared.index.push(number));
        let version = shared.index.end();
        for &number in commit.numbers {
            match pages.and_then(|pages| pages.resident(number)) {
                Some(page) => drop(shared.pool.put(number, Arc::clone(page), version)),
                None => shared.pool.remove(number),
            }
        }
        shared.newest.version = version;
        shared.newest.page_count = commit.page_count;
        shared.newest.format.wal_mode = true;
        if attachment.is_some() {
            shared.newest.attachment = attachment;
        }
        shared.remove_reader(snapshot.version);
        *snapshot = shared.add_reader();
        shared.index.frame_count()
    }

    /// Does on disk what opening did in memory, and leaves a log that can be appended to.
    ///
    /// That log is always a new file. One that was found may be a link, or another user's, or still
    /// be in use by a database that has been moved.
    pub(super) fn prepare(&self, log: &mut LogState) -> Result<()> {
        if log.prepared {
            return Ok(());
        }
        self.require_database_name()?;
        self.require_one_name()?;
        let hot_journal = self.shared().journal.clone();
        if let Some(hot_journal) = hot_journal {
            hot_journal.play_back(&*self.database)?;
            self.shared().journal = None;
        }
        if log.has_journal {
            journal::retire(&*self.io, &self.paths.journal)?;
            log.has_journal = false;
        }
        // SQLite rebuilds a `-shm` file that nobody holds, so one that stays does no harm.
        self.io.remove(&self.paths.shm).ok();
        let recovered = !log.writer.is_durable();
        if recovered {
            self.replace_log_with_copy(log)?;
        } else {
            // In a folder that can't be written, the old file has to do.
            self.io.remove(&self.paths.log).ok();
        }
        let file = self.open_file(&self.paths.log)?;
        if !lock::try_claim_log(&*file)? {
            return Err(Error::from(ErrorCode::Busy).with_cause("its log is open elsewhere"));
        }
        self.io.sync_directory(&self.paths.log)?;
        // Closing the old handle is a call to the outside, so it waits until the mutex is released.
        let replaced = self.shared().log_file.replace(Arc::from(file));
        drop(replaced);
        if recovered {
            log.writer.adopt_copy();
        }
        log.prepared = true;
        Ok(())
    }

    /// Readers go on with the old file meanwhile, and after an error this starts from it again.
    fn replace_log_with_copy(&self, log: &mut LogState) -> Result<()> {
        let path = &self.paths.new_log;
        match self.io.remove(path) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
            _ => log.writer.copy_to(&*self.log_file(), &*self.open_file(path)?)?,
        }
        Ok(self.io.rename(path, &self.paths.log)?)
    }

    fn open_file(&self, path: &Path) -> Result<Box<dyn File>> {
        self.io.open(path, Access::Create).map_err(|error| cannot_open(path, error))
    }

    /// A database is born in its log, so that a torn first page in the database file is covered.
    /// Until [`Store::anchor`] gives that file a length, the log counts for nothing.
    fn commit_empty_database(&self, log: &mut LogState, snapshot: &mut Snapshot) -> Result<()> {
        let page = empty_first_page(&snapshot.format);
        let commit = Commit {
            numbers: &[PageNumber::SCHEMA_ROOT],
            copy_out: &|_, out| {
                out.copy_from_slice(&page);
                Ok(())
            },
            page_size: page.len(),
            page_count: 1,
            synchronous: Synchronous::Full,
        };
        log.writer.append(&*self.io, &*self.log_file(), &commit)?;
        self.publish(snapshot, &commit, None, None);
        Ok(())
    }

    /// Makes sure that the database file is durably not empty, since a log beside an empty one is
    /// discarded. A file that seems long enough may be one whose creator's sync failed.
    pub(super) fn anchor(&self, log: &mut LogState) -> Result<()> {
        if log.anchored {
            return Ok(());
        }
        let (frame, page_size) = {
            let shared = self.shared();
            let frame = shared.index.find(PageNumber::SCHEMA_ROOT, shared.index.end());
            (frame, shared.newest.format.page_size)
        };
        if frame.is_some() {
            let spares = &mut Spares::default();
            let page =
                self.read_from_files(PageNumber::SCHEMA_ROOT, frame, None, page_size, spares)?;
            self.database.write_at(&page, 0)?;
            self.database.sync()?;
        }
        log.anchored = true;
        Ok(())
    }

    /// A connection that promises durability can't build on a checkpoint that didn't.
    pub(super) fn catch_up_on_database_sync(&self, synchronous: Synchronous) -> Result<()> {
        if synchronous != Synchronous::Off && std::mem::take(&mut self.shared().database_unsynced) {
            self.database.sync().inspect_err(|_| self.shared().database_unsynced = true)?;
        }
        Ok(())
    }

    /// Needs the write lock. No snapshot is older than a checkpoint, so none needs the old frames.
    pub(super) fn reset_log_if_checkpointed(&self, log: &mut LogState) {
        let mut shared = self.shared();
        if shared.index.frame_count() > 0 && shared.checkpointed >= shared.index.end() {
            shared.index.reset();
            drop(shared);
            log.writer.reset();
            self.hand_over(HandOver::Checkpoint);
        }
    }
}
