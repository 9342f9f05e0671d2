//! Opening a database.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::connection::Connection;
use super::session::{AttachedFiles, Leaks};
use crate::Result;
use crate::io::{Io, OsIo};
use crate::storage::Store;

/// An open database, shared by all its [`Connection`]s. Clones are handles on the same one.
///
/// Open a file once in a process, and make a connection for each thread. When the last handle and
/// the last connection of all processes are gone, the write-ahead log is copied into the file and
/// removed.
#[derive(Clone)]
pub struct Database {
    pub(super) shared: Arc<Shared>,
}

/// What all the connections of a database have in common.
pub(super) struct Shared {
    pub store: Arc<Store>,
    /// `None` for a database in memory.
    pub path: Option<PathBuf>,
    pub busy_timeout: Duration,
    /// Whether it was asked to be, and so what is attached to it is too.
    pub is_read_only: bool,
    pub attached: AttachedFiles,
    pub leaks: Leaks,
}

impl Database {
    fn new(
        store: Arc<Store>,
        path: Option<PathBuf>,
        busy_timeout: Duration,
        is_read_only: bool,
    ) -> Self {
        let (attached, leaks) = Default::default();
        Self {
            shared: Arc::new(Shared { store, path, busy_timeout, is_read_only, attached, leaks }),
        }
    }

    /// Opens the file at `path`, and creates it if it is missing.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        OpenOptions::new().open(path)
    }

    /// Makes an empty database in memory.
    pub fn open_in_memory() -> Result<Self> {
        Ok(Self::new(Store::open_in_memory()?, None, Duration::ZERO, false))
    }

    /// Makes a new connection. This reads nothing from the file.
    pub fn connect(&self) -> Result<Connection> {
        Ok(Connection::new(self))
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Database").field("path", &self.shared.path).finish_non_exhaustive()
    }
}

/// How to open a [`Database`].
///
/// ```
/// # use shakedown_engine::{Database, ErrorCode, OpenOptions};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("notes.db");
/// Database::open(&path)?.connect()?.execute_batch("CREATE TABLE note(text)")?;
///
/// let reader = OpenOptions::new().read_only(true).open(&path)?.connect()?;
/// assert_eq!(reader.execute("DELETE FROM note", []).unwrap_err().code(), ErrorCode::ReadOnly);
/// # Ok::<(), shakedown_engine::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct OpenOptions {
    io: Option<Arc<dyn Io>>,
    read_only: bool,
    busy_timeout: Duration,
}

impl OpenOptions {
    /// The operating system's files, for reading and writing, without waiting for locks.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes files, time and randomness from `io`.
    #[must_use]
    pub fn io(self, io: Arc<dyn Io>) -> Self {
        Self { io: Some(io), ..self }
    }

    /// Refuses all writes. The file must exist.
    #[must_use]
    pub fn read_only(self, read_only: bool) -> Self {
        Self { read_only, ..self }
    }

    /// How long to wait for another's lock: each connection's first `PRAGMA busy_timeout`.
    #[must_use]
    pub fn busy_timeout(self, busy_timeout: Duration) -> Self {
        Self { busy_timeout, ..self }
    }

    /// Opens the file at `path`.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Database> {
        let path = path.as_ref();
        let io = self.io.clone().unwrap_or_else(|| Arc::new(OsIo));
        let store = Store::open(io, path, self.read_only, self.busy_timeout)?;
        Ok(Database::new(store, Some(path.to_owned()), self.busy_timeout, self.read_only))
    }
}

impl fmt::Debug for OpenOptions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("OpenOptions"))
            .field("read_only", &self.read_only)
            .field("busy_timeout", &self.busy_timeout)
            .finish_non_exhaustive()
    }
}
