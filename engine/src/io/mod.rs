//! The engine's only contact with the outside: files, locks, time, randomness and waiting.
//!
//! A simulator implements [`Io`] and may run another connection during any call. So the engine
//! holds no `std` lock across a call, waits only through [`Io::sleep`], and announces each
//! hand-over of shared state with [`Io::hand_over`].
//!
//! Later versions add only methods that have a default, and no variant to [`Access`] or [`Lock`].
//! An [`Io`] or a [`File`] that wraps another should pass on the methods that have a default too.

mod memory;
mod os;
mod permissions;
mod private;

use std::io::{ErrorKind, Result};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU32;
use std::time::{Duration, SystemTime};

pub use memory::MemoryIo;
pub use os::OsIo;
pub use permissions::Permissions;
pub(crate) use private::PrivateIo;

/// A file system, a clock and a source of randomness.
pub trait Io: Send + Sync {
    /// Opens a file. One that is missing, and not to be created, is [`ErrorKind::NotFound`].
    fn open(&self, path: &Path, access: Access) -> Result<Box<dyn File>>;

    /// The one name of an existing file: absolute, with links followed. A database's log lies
    /// beside this path, so that every way to the database leads to the same log.
    fn resolve(&self, path: &Path) -> Result<PathBuf> {
        Ok(path.to_owned())
    }

    /// The length of the file at `path`, if there is one.
    fn length_of(&self, path: &Path) -> Result<Option<u64>> {
        match self.open(path, Access::Read) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            file => file?.length().map(Some),
        }
    }

    /// Makes a nameless scratch file, which is gone once it is dropped.
    fn open_temporary(&self) -> Result<Box<dyn File>>;

    /// Removes a file. Power loss may bring it back, until [`Io::sync_directory`] is called.
    fn remove(&self, path: &Path) -> Result<()>;

    /// Gives a file another name, and in the same instant removes any file that had it. Open handles
    /// keep their files. Power loss may undo it, until [`Io::sync_directory`] is called.
    fn rename(&self, from: &Path, to: &Path) -> Result<()>;

    /// Makes the creation, renaming or removal of the file at `path` durable.
    fn sync_directory(&self, path: &Path) -> Result<()>;

    /// Whether its files have [`File::map`], by which processes share a database. If not, whoever
    /// opens a database for writing keeps all other processes out until closing it.
    fn shares_memory(&self) -> bool {
        false
    }

    /// The wall clock. It may stand still or jump, so timeouts add up their sleeps instead.
    fn now(&self) -> SystemTime;

    /// How many seconds local time is ahead of UTC at the given Unix time.
    fn utc_offset_seconds(&self, _unix_seconds: i64) -> i64 {
        0
    }

    /// Fills `buffer` with random bytes.
    fn fill_random(&self, buffer: &mut [u8]);

    /// Lets others run for a while.
    fn sleep(&self, duration: Duration);

    /// Marks a point at which connections exchange shared state. Where and how often the engine
    /// calls it may change in any version.
    fn hand_over(&self, _point: HandOver) {}
}

/// An open file. Dropping it releases its locks.
///
/// Nothing written is durable before [`File::sync`] succeeds. After a failed sync, what was written
/// before it may stay readable and yet never reach the disk, unless it is written again.
pub trait File: Send + Sync {
    /// Reads until `buffer` is full or the file ends, and returns the number of bytes read.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize>;

    /// Writes all of `bytes`. After an error, any prefix may have been written.
    fn write_at(&self, bytes: &[u8], offset: u64) -> Result<()>;

    /// Makes the file's content and length durable.
    fn sync(&self) -> Result<()>;

    /// Sets the file's length.
    fn truncate(&self, length: u64) -> Result<()>;

    /// The file's length.
    fn length(&self) -> Result<u64>;

    /// Sets this handle's advisory lock on a byte range without waiting.
    /// Returns `false`, and changes nothing, if another handle's lock is in the way.
    fn try_lock(&self, range: Range<u64>, lock: Lock) -> Result<bool>;

    /// The strongest lock that another handle has within a byte range, where this one has none.
    ///
    /// The default finds out by locking, which may for a moment stand in another's way.
    fn lock_of_others(&self, range: Range<u64>) -> Result<Lock> {
        let mut found = Lock::Exclusive;
        for (attempt, at_most) in [(Lock::Shared, Lock::Shared), (Lock::Exclusive, Lock::Unlocked)]
        {
            // A file that is open for reading can't be locked exclusively.
            match self.try_lock(range.clone(), attempt) {
                Ok(true) => found = at_most,
                Err(error) if attempt == Lock::Shared => return Err(error),
                _ => break,
            }
        }
        self.try_lock(range, Lock::Unlocked)?;
        Ok(found)
    }

    /// Maps the file's `index`th stretch of [`REGION_BYTES`] into memory, where all processes see
    /// each other's changes at once. A file that is too short grows by zeros if `grow` is set, and
    /// gives `None` if not. Cutting the file to nothing empties all regions.
    fn map(&self, _index: usize, _grow: bool) -> Result<Option<Box<dyn Region>>> {
        Err(ErrorKind::Unsupported.into())
    }

    /// Whether the file has lost the name that it was opened by: it has been renamed, removed or
    /// replaced. The engine asks before every commit, and before it removes a log.
    fn has_moved(&self) -> Result<bool> {
        Ok(false)
    }

    /// How many names (hard links) the file has.
    fn link_count(&self) -> Result<u64> {
        Ok(1)
    }

    /// Who may read the file, if the file system has such a notion.
    fn permissions(&self) -> Result<Option<Permissions>> {
        Ok(None)
    }

    /// Closes the file to those who may not read a file with the permissions `source`.
    fn restrict_to(&self, _source: Permissions) -> Result<()> {
        Ok(())
    }
}

/// The size of a [`Region`], which is that of a page of SQLite's `-shm` file.
pub const REGION_BYTES: usize = 32 << 10;

/// A part of a file that is mapped into memory. Dropping it unmaps it.
pub trait Region: Send + Sync {
    /// Its [`REGION_BYTES`], in the machine's byte order.
    fn words(&self) -> &[AtomicU32];
}

/// How a file is opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// An existing file, for reading.
    Read,
    /// An existing file, for reading and writing.
    Write,
    /// For reading and writing, made empty if it is missing.
    Create,
}

/// The state of an advisory lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    /// No lock.
    Unlocked,
    /// Excludes exclusive locks.
    Shared,
    /// Excludes all other locks.
    Exclusive,
}

/// Shared state that a connection is about to take, or has just given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HandOver {
    /// A reader's view of the log.
    Snapshot,
    /// The right to write.
    WriteLock,
    /// A finished commit.
    Commit,
    /// The published schema.
    Schema,
    /// A checkpoint's progress, or the log's reset.
    Checkpoint,
}
