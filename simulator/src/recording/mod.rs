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
//! Imports run from `crashes` through `commits`, `replay`, `database` and `content` to this file.

pub(crate) mod commits;
pub(crate) mod content;
pub(crate) mod crashes;
pub(crate) mod database;
pub(crate) mod replay;
pub(crate) mod sample;
pub(crate) mod varying;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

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
    pub bytes: Vec<u8>,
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
        bytes: Vec<u8>,
    },
    Resize {
        file: FileId,
        length: usize,
    },
    Sync {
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
