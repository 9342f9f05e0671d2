//! What the connections to one database share: its files, the log's index, the pool and the locks.
//!
//! Everything that changes is in one [`Shared`], under a mutex that is never held across an
//! [`Io`] call. The three rights that do last across calls (to write, to checkpoint, and to touch
//! the log file) are taken out of it, and whoever wants one that is missing sleeps and tries again.

mod checkpoint;
mod commit;
mod durable;
mod names;
mod open;
mod privacy;

use std::any::Any;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::files::Paths;
use super::header::{Format, is_page_size, unwritable};
use super::journal::HotJournal;
use super::lock::Backoff;
use super::page::{Page, PageNumber, Spares};
use super::pool::Pool;
use super::wal::{FrameIndex, LogIndex, LogWriter, Version};
use crate::io::{File, HandOver, Io};
use crate::{ErrorCode, Result, planted};
pub(crate) use checkpoint::{CheckpointMode, CheckpointResult};
use open::LateWriterWatch;

/// A value that travels with a committed version of the database: its schema.
pub(crate) type Attachment = Arc<dyn Any + Send + Sync>;

/// One committed version of the database.
#[derive(Clone)]
pub(super) struct Snapshot {
    pub(super) version: Version,
    pub(super) page_count: u32,
    pub(super) format: Format,
    pub(super) attachment: Option<Attachment>,
}

/// One database, shared by its connections. Dropping it checkpoints and removes the log.
pub(crate) struct Store {
    io: Arc<dyn Io>,
    paths: Paths,
    read_only: bool,
    /// False if the files go when the store does.
    persistent: bool,
    shared: Mutex<Shared>,
    watch: Option<LateWriterWatch>,
    /// Last, because it holds the lock that guards the other files.
    database: Box<dyn File>,
}

struct Shared {
    newest: Snapshot,
    index: LogIndex,
    pool: Pool,
    log_file: Option<Arc<dyn File>>,
    journal: Option<Arc<HotJournal>>,
    /// The version of each snapshot in use.
    readers: Vec<Version>,
    /// The log is known to be durable up to here.
    durable: Version,
    /// The database file has everything up to here.
    checkpointed: Version,
    writing: bool,
    checkpointing: bool,
    /// A checkpoint under `synchronous=OFF` has left the database file unsynced.
    database_unsynced: bool,
    /// `None` while someone is using it.
    log_state: Option<Box<LogState>>,
}

struct LogState {
    writer: LogWriter,
    /// The files were found with a rollback journal, hot or not.
    has_journal: bool,
    /// The files have been made ready for writing.
    prepared: bool,
    /// The database file is known to have a durable first page, or not to depend on the log for one.
    anchored: bool,
}

impl Shared {
    fn add_reader(&mut self) -> Snapshot {
        self.readers.push(self.newest.version);
        self.newest.clone()
    }

    fn remove_reader(&mut self, version: Version) {
        let position = self.readers.iter().position(|&reader| reader == version);
        self.readers.swap_remove(position.expect("the snapshot is in use"));
    }
}

impl Store {
    #[inline]
    pub(crate) fn io(&self) -> &Arc<dyn Io> {
        &self.io
    }

    /// The attachment of the newest commit, without I/O or a snapshot.
    pub(crate) fn newest_attachment(&self) -> Option<Attachment> {
        self.shared().newest.attachment.clone()
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.read_only
    }

    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lets a simulator switch connections here, unless this one is unwinding.
    fn hand_over(&self, point: HandOver) {
        if !std::thread::panicking() {
            self.io.hand_over(point);
        }
    }

    pub(super) fn newest(&self) -> Snapshot {
        self.shared().newest.clone()
    }

    pub(super) fn request_page_size(&self, size: usize) {
        let mut shared = self.shared();
        if is_page_size(size) && shared.newest.page_count == 0 && !shared.writing {
            shared.newest.format = Format::new(size);
        }
    }

    pub(super) fn set_pool_capacity(&self, page_count: usize) {
        self.shared().pool.set_capacity(page_count);
    }

    /// Gives the newest version an attachment, if it is still `version`.
    pub(super) fn attach(&self, version: Version, attachment: Attachment) {
        let mut shared = self.shared();
        if shared.newest.version == version {
            shared.newest.attachment = Some(attachment);
        }
    }

    pub(super) fn take_snapshot(&self) -> Result<Snapshot> {
        self.check_for_late_writer()?;
        self.hand_over(HandOver::Snapshot);
        let snapshot = self.shared().add_reader();
        self.hand_over(HandOver::Snapshot);
        Ok(snapshot)
    }

    pub(super) fn release_snapshot(&self, version: Version) {
        self.shared().remove_reader(version);
        self.hand_over(HandOver::Snapshot);
    }

    fn check_writable(&self) -> Result<()> {
        if self.read_only {
            return Err(ErrorCode::ReadOnly.into());
        }
        self.shared().newest.format.unwritable_kind.map_or(Ok(()), |kind| Err(unwritable(kind)))
    }

    /// Takes the write lock, and returns the newest version: the `held` snapshot, or a new one.
    ///
    /// The holder of a snapshot doesn't wait, since the rival's commit would make it stale anyway.
    pub(super) fn take_write_lock(
        &self,
        held: Option<Version>,
        timeout: Duration,
    ) -> Result<Snapshot> {
        self.check_writable()?;
        let mut backoff = Backoff::new(if held.is_some() { Duration::ZERO } else { timeout });
        self.hand_over(HandOver::WriteLock);
        loop {
            if let Some(snapshot) = self.try_write_lock(held) {
                self.hand_over(HandOver::WriteLock);
                return Ok(snapshot);
            }
            if !backoff.wait(&*self.io) {
                return Err(ErrorCode::Busy.into());
            }
        }
    }

    fn try_write_lock(&self, held: Option<Version>) -> Option<Snapshot> {
        let mut shared = self.shared();
        if shared.writing || held.is_some_and(|version| version != shared.newest.version) {
            return None;
        }
        shared.writing = true;
        Some(if held.is_some() { shared.newest.clone() } else { shared.add_reader() })
    }

    pub(super) fn release_write_lock(&self) {
        self.shared().writing = false;
        self.hand_over(HandOver::WriteLock);
    }

    /// Reads a page as a snapshot sees it.
    pub(super) fn read(
        &self,
        number: PageNumber,
        snapshot: &Snapshot,
        spares: &mut Spares,
    ) -> Result<Page> {
        let page_size = snapshot.format.page_size;
        loop {
            let (frame, journal, log_start) = {
                let mut shared = self.shared();
                if let Some(page) = shared.pool.get(number, snapshot.version) {
                    return Ok(page);
                }
                let frame = shared.index.find(number, snapshot.version);
                (frame, shared.journal.clone(), shared.index.start())
            };
            let page = self.read_from_files(number, frame, journal.as_deref(), page_size, spares);
            self.check_for_late_writer()?;
            let mut shared = self.shared();
            // A reset doesn't wait for readers, so the frame may have been overwritten meanwhile.
            // The database file has the page then, and a snapshot can't live through two resets.
            if frame.is_some() && shared.index.start() != log_start {
                continue;
            }
            let page = page?;
            let since = shared.index.unchanged_since(number);
            if since <= snapshot.version || planted!(PoolServesStalePage) {
                spares.keep(shared.pool.put(number, page.clone(), since));
            }
            return Ok(page);
        }
    }

    fn read_from_files(
        &self,
        number: PageNumber,
        frame: Option<FrameIndex>,
        journal: Option<&HotJournal>,
        page_size: usize,
        spares: &mut Spares,
    ) -> Result<Page> {
        if let Some(frame) = frame {
            return spares.read(&*self.log_file(), frame.page_offset(page_size), page_size);
        }
        match journal.map(|journal| journal.original(number)).transpose()?.flatten() {
            Some(page) => Ok(page),
            None => spares.read(&*self.database, number.offset(page_size), page_size),
        }
    }

    fn log_file(&self) -> Arc<dyn File> {
        self.shared().log_file.clone().expect("the log is open before it is used")
    }

    /// Waits for the right to touch the log file. Its holder waits for nothing but the disk, so this
    /// is no matter for the busy timeout.
    fn hold_log(&self) -> Result<LogGuard<'_>> {
        let mut backoff = Backoff::new(Duration::MAX);
        loop {
            let state = self.shared().log_state.take();
            if state.is_some() {
                return Ok(LogGuard { store: self, state });
            }
            backoff.wait(&*self.io);
            // A sleep can't fail. This call ends the wait if the disk has gone.
            self.database.length()?;
        }
    }
}

struct LogGuard<'a> {
    store: &'a Store,
    state: Option<Box<LogState>>,
}

impl Deref for LogGuard<'_> {
    type Target = LogState;

    fn deref(&self) -> &LogState {
        self.state.as_ref().expect("held until dropped")
    }
}

impl DerefMut for LogGuard<'_> {
    fn deref_mut(&mut self) -> &mut LogState {
        self.state.as_mut().expect("held until dropped")
    }
}

impl Drop for LogGuard<'_> {
    fn drop(&mut self) {
        let durable = self.anchored && self.writer.is_durable();
        let mut shared = self.store.shared();
        if durable {
            shared.durable = shared.index.end();
        }
        shared.log_state = self.state.take();
    }
}
