//! What some work did to its files, and what a crash in the middle of it could have left.
//!
//! The work runs once, and its file operations are kept in their order:
//!
//! ```text
//! point   0        1         2        3         4        5        6
//!           create   write     sync     write     sync     remove
//!           journal  journal   journal  app.db    app.db   journal
//! commit  0 ───────────────────────────────────────────────────── 1
//! ```
//!
//! A *point* is a number of events that have happened. Replaying those on the simulated disk gives
//! the [`State`] that a kill leaves there, and the disk's rules give those that power loss may.
//! What a state may hold is learned from the same recording: the content of each database after each
//! of its [commits](commits). So nothing is predicted, and the work may do whatever it likes.
//!
//! Imports run from `crashes` through `commits`, `replay`, `database`, `pages` and `content` to
//! this file. `tap` records a simulated world, as `program::tracer` does a real process.

pub(crate) mod commits;
pub(crate) mod content;
pub(crate) mod crashes;
pub(crate) mod database;
mod pages;
pub(crate) mod replay;
pub(crate) mod sample;
pub(crate) mod tap;
pub(crate) mod varying;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use xxhash_rust::xxh3::Xxh3Default;

use crate::bytes::{HELD_BYTES, Payload, Store};

/// A shorter write isn't worth a block of the store.
const LEAST_STORED_BYTES: usize = 256;

/// A place in [`Recording::files`]. A file keeps it under any name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FileId(pub usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Plain,
    Folder,
    Link(PathBuf),
}

/// A file as it was before the first event.
#[derive(Debug)]
pub(crate) struct File {
    pub kind: Kind,
    pub mode: u32,
    /// None for one that an event has made.
    pub modified: Option<SystemTime>,
    pub bytes: Payload,
}

#[derive(Debug)]
pub(crate) enum Event {
    /// A file gets a name: its first, or one more.
    Create {
        name: PathBuf,
        file: FileId,
    },
    Remove {
        name: PathBuf,
    },
    /// With all that is below it.
    Rename {
        from: PathBuf,
        to: PathBuf,
    },
    Write {
        file: FileId,
        offset: usize,
        bytes: Payload,
    },
    Resize {
        file: FileId,
        length: usize,
    },
    Sync {
        file: FileId,
    },
    /// A sync has failed, and no later one will write what it should have.
    DropUnsynced {
        file: FileId,
    },
    SyncFolder {
        name: PathBuf,
    },
    SyncAll,
    /// A line of output that promises the commits before it.
    Acknowledge {
        line: String,
    },
}

impl Event {
    /// Equal for events of one kind.
    pub fn rank(&self) -> u64 {
        let mut hasher = Xxh3Default::new();
        std::mem::discriminant(self).hash(&mut hasher);
        hasher.finish()
    }
}

#[derive(Debug, Default)]
pub(crate) struct Recording {
    /// The folder that all names start from.
    pub root: PathBuf,
    /// Each name that the work has had to do with, and what it stood for at the start.
    pub start: BTreeMap<PathBuf, Option<FileId>>,
    pub files: Vec<File>,
    pub events: Vec<Event>,
    /// For each event, the thread whose call it was.
    pub threads: Vec<i32>,
    /// The names that were opened as SQLite opens a database: to read and write what is there.
    pub updated: BTreeSet<PathBuf>,
    /// Where the bytes of large files are, and those of all but the first writes.
    pub store: Arc<Store>,
    written_bytes: usize,
}

impl Recording {
    pub fn new(root: &Path, store: Arc<Store>) -> Self {
        Self { root: root.to_owned(), store, ..Self::default() }
    }

    fn is_large(&self) -> bool {
        self.written_bytes > 4 * HELD_BYTES
    }

    /// The event of a write.
    pub fn write(&mut self, file: FileId, offset: usize, bytes: Vec<u8>) -> Event {
        self.written_bytes += bytes.len();
        let bytes = if !self.is_large() || bytes.len() < LEAST_STORED_BYTES {
            Payload::Held(bytes)
        } else {
            Payload::stored(&self.store, &bytes, offset)
        };
        Event::Write { file, offset, bytes }
    }

    /// Of the operations, without their names and bytes, which may be a matter of chance.
    pub fn hash(&self) -> u64 {
        let mut hasher = Xxh3Default::new();
        for event in &self.events {
            std::mem::discriminant(event).hash(&mut hasher);
            if let Event::Write { file, offset, bytes } = event {
                (file, offset, bytes.len()).hash(&mut hasher);
            }
        }
        hasher.finish()
    }

    /// Whether the point is beside a sync, a truncation, a change of names or an acknowledgement.
    pub fn is_telling(&self, point: usize) -> bool {
        let is_write = |place| matches!(self.events.get(place), Some(Event::Write { .. }));
        !(point.checked_sub(1).is_some_and(is_write) && is_write(point))
    }
}

/// What SQLite adds to a database's name for the files beside it.
pub(crate) const JOURNAL: &str = "-journal";
pub(crate) const WAL: &str = "-wal";
pub(crate) const WAL_INDEX: &str = "-shm";

pub(crate) const HEADER: &[u8] = b"SQLite format 3\0";

pub(crate) fn beside(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The database that a file of this name would belong to.
pub(crate) fn owner(name: &Path, suffix: &str) -> Option<PathBuf> {
    name.to_str()?.strip_suffix(suffix).map(PathBuf::from)
}

/// Whether it is the file by which SQLite commits to several databases as one.
pub(crate) fn is_super_journal(name: &Path) -> bool {
    let digits = name.to_str().and_then(|it| it.rsplit_once("-mj")).map(|it| it.1);
    digits.is_some_and(|it| it.len() == 9 && it.bytes().all(|digit| digit.is_ascii_hexdigit()))
}
