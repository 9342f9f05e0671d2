//! What the connections to one database share in a process: its files, the pool, and the locks.
//!
//! Any other process, the engine's or SQLite's, may have the file open too. So nothing that is kept
//! here is taken on trust. Each transaction takes SQLite's locks, as a [`Lease`], and then compares
//! what it finds with what the process last saw: the log's end in WAL mode, and else the header.
//!
//! Everything that changes is in one [`Shared`], under a mutex that is never held across an [`Io`]
//! call. Dropping a lock or a file is such a call.

mod begin;
mod checkpoint;
mod close;
mod commit;
mod durable;
mod examine;
mod journaled;
mod log;
mod marks;
mod names;
mod observer;
mod open;
mod privacy;
mod read;
mod recovery;

use std::any::Any;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard};

use self::log::Log;
use super::files::Paths;
use super::header::Format;
use super::journal::HotJournal;
use super::lock::{Guard, LockTable, Slot};
use super::page::PageNumber;
use super::pool::Pool;
use super::wait::{IoMutex, hold};
use super::wal::{LogEnd, LogIndex, Version};
use crate::io::{File, HandOver, Io};
use crate::planted;
pub(crate) use checkpoint::{CheckpointMode, CheckpointResult};
pub(super) use commit::Outcome;
use journaled::JournalState;
pub(super) use read::ReadAhead;

/// A value that travels with a committed version of the database: its schema.
pub(crate) type Attachment = Arc<dyn Any + Send + Sync>;

/// One committed version of the database.
#[derive(Clone)]
pub(super) struct Snapshot {
    pub(super) version: Version,
    pub(super) page_count: u32,
    pub(super) format: Format,
    pub(super) attachment: Option<Attachment>,
    schema_cookie: u32,
    /// If not, all but the version are still an older snapshot's.
    is_examined: bool,
}

/// The locks by which a transaction keeps its snapshot, and where it finds that snapshot's pages.
/// Give it back with [`Store::end`].
#[derive(Default)]
pub(super) struct Lease {
    pending: Option<Guard>,
    /// [`Slot::Write`] in WAL mode, and else [`Slot::Reserved`].
    write: Option<Guard>,
    /// A read mark in WAL mode, and else [`Slot::Database`]. The snapshot of an empty database
    /// needs none, and neither does the writer of a log.
    read: Option<Guard>,
    /// An observer's second mark.
    second_mark: Option<Guard>,
    /// The database file has the frames up to here, and the log may lose them.
    floor: Version,
    /// Where the log ended when the snapshot was taken.
    end: LogEnd,
    /// `None` outside WAL mode.
    log: Option<Arc<Log>>,
    /// It has the pages that a dead writer has overwritten.
    journal: Option<Arc<HotJournal>>,
    /// The snapshot is to outlast the write lock.
    is_pinned: bool,
    /// An observer had no file in which to lock anything.
    is_unguarded: bool,
    /// A failed commit could not be undone, so the file is no longer the snapshot.
    is_broken: bool,
}

impl Lease {
    pub(super) fn uses_log(&self) -> bool {
        self.log.is_some()
    }

    pub(super) fn is_pinned(&self) -> bool {
        self.is_pinned
    }
}

/// One database, shared by its connections. Dropping it [closes](close) the log.
pub(crate) struct Store {
    io: Arc<dyn Io>,
    paths: Paths,
    read_only: bool,
    /// This user may write the database, and so may make the files beside it.
    may_write: bool,
    /// It keeps all other processes out for as long as it is open.
    is_alone: bool,
    /// False if the files go when the store does.
    persistent: bool,
    has_one_name: AtomicBool,
    shared: Mutex<Shared>,
    /// Outside WAL mode, whoever looks at the files or raises a lock holds this meanwhile.
    gate: IoMutex<JournalState>,
    /// Last, because the database's locks guard the other files.
    locks: Arc<LockTable>,
    database: Arc<dyn File>,
}

struct Shared {
    newest: Snapshot,
    /// What the database is to be like, if it is still empty.
    new_format: Format,
    index: LogIndex,
    pool: Pool,
    /// `Some` in WAL mode. It holds a lock that keeps others from leaving that mode.
    log: Option<Arc<Log>>,
    /// In WAL mode, what `index` leads up to.
    log_end: Option<LogEnd>,
    /// Outside it, the header of `newest`, which every commit changes. Empty for an empty file.
    header: Option<Vec<u8>>,
    /// No crash can take back the commits up to here, unless a checkpoint is unsynced.
    durable: Version,
    /// How many checkpoints have run under `synchronous=OFF`, and how many of them a sync has covered.
    lax_checkpoints: (u64, u64),
}

impl Shared {
    /// Forgets all pages, as others have changed the database in ways that aren't known.
    fn start_over(&mut self) {
        self.index.skip();
        if !planted!(PoolSurvivesForeignReset) || self.log_end.is_none() {
            self.pool.clear();
        }
        (self.newest.version, self.newest.is_examined) = (self.index.end(), false);
        (self.log_end, self.header) = (None, None);
    }

    /// The frames that are known, if `end` is a later end of the same log.
    fn known_frames(&self, end: &LogEnd) -> Option<u32> {
        self.log_end.filter(|known| end.continues(known)).map(|known| known.frame_count)
    }

    /// Takes up what other processes have logged. `pages` are those of the frames that weren't known.
    fn follow(&mut self, end: LogEnd, pages: &[PageNumber]) {
        if self.known_frames(&end).is_none() {
            self.start_over();
        }
        for &number in pages {
            self.index.push(number);
            self.pool.remove(number);
        }
        debug_assert_eq!(self.index.frame_count(), end.frame_count);
        self.newest.version = self.index.end();
        self.newest.is_examined &= pages.is_empty()
            || end.page_count == self.newest.page_count
                && !pages.contains(&PageNumber::SCHEMA_ROOT);
        self.log_end = Some(end);
    }
}

impl Store {
    #[inline]
    pub(crate) fn io(&self) -> &Arc<dyn Io> {
        &self.io
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.read_only
    }

    #[inline]
    fn shared(&self) -> MutexGuard<'_, Shared> {
        hold(&self.shared)
    }

    /// Lets a simulator switch connections here, unless this one is unwinding.
    fn hand_over(&self, point: HandOver) {
        if !std::thread::panicking() {
            self.io.hand_over(point);
        }
    }

    /// The newest version that this process has seen.
    pub(super) fn newest(&self) -> Snapshot {
        self.shared().newest.clone()
    }

    pub(super) fn request_wal_mode(&self, wal_mode: bool) {
        self.request(false, |format| Format { wal_mode, ..format });
    }

    /// Changes the format of a database that is yet to be written, unless another is writing it.
    pub(super) fn request(&self, is_writer: bool, change: impl FnOnce(Format) -> Format) {
        let mut shared = self.shared();
        if shared.newest.page_count == 0 && (is_writer || !self.locks.is_held_here(Slot::Reserved))
        {
            shared.new_format = change(shared.new_format);
            if shared.new_format.encoding != shared.newest.format.encoding {
                shared.newest.attachment = None;
            }
            shared.newest.format = shared.new_format;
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
}
