//! A SQLite library as a target, over a VFS that leads to the host.

mod api;
mod chance;
mod connection;
mod extension;
mod memory;
mod real_files;
mod vfs;
mod wal_index;

use std::path::Path;

use rusqlite::OpenFlags;

pub use api::LibraryError;
pub(crate) use api::take_turn;
pub(crate) use connection::{OPTIMISATIONS, SqliteConnection};

use super::{Capabilities, Connection, Database, Dialect, Target};
use crate::case::JournalMode;
use crate::feature::Feature;
use crate::value::{SqlError, Value};
use crate::world::Host;
use api::Api;

/// A build of SQLite.
#[derive(Clone, Copy)]
pub struct Sqlite {
    api: &'static Api,
}

impl Sqlite {
    /// The build that is linked into the simulator, and that also serves as the reference.
    pub fn bundled() -> Self {
        Self { api: Api::bundled() }
    }

    /// Any shared library with SQLite's C interface, from 3.35.0 on.
    pub fn load(path: &Path) -> Result<Self, LibraryError> {
        Api::load(path).map(|api| Self { api })
    }

    /// Gives a loadable extension to every later connection of this library, and of the reference.
    pub(crate) fn load_extension(self, path: &Path) -> Result<(), String> {
        extension::load(Api::bundled(), path)?;
        if self.api.is_bundled() { Ok(()) } else { extension::load(self.api, path) }
    }

    /// Runs `work` while no simulation of this process runs.
    ///
    /// SQLite's random generator belongs to the process. So other threads that use the bundled
    /// build, as through `rusqlite`, must do so in here, or runs won't repeat.
    pub fn between_runs<T>(work: impl FnOnce() -> T) -> T {
        let _turn = take_turn();
        work()
    }

    /// Copies a value that this library made and that is still alive.
    pub(crate) unsafe fn read_value(self, value: *mut rusqlite::ffi::sqlite3_value) -> Value {
        unsafe { connection::read(self.api, value) }
    }

    /// A plain connection of the bundled build to a file of the thread's world. Unlike a target's,
    /// it may be made on several threads at once.
    pub(crate) fn connect_to_world(path: &str) -> rusqlite::Result<rusqlite::Connection> {
        Api::bundled();
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        rusqlite::Connection::open_with_flags_and_vfs(path, flags, vfs::NAME)
    }

    /// An empty database in memory, whose time and randomness still come from the host.
    pub(crate) fn in_memory(self) -> Result<SqliteConnection, SqlError> {
        self.api.reseed();
        SqliteConnection::open(self.api, ":memory:")
    }
}

impl Target for Sqlite {
    fn name(&self) -> String {
        format!("SQLite {}", self.api.version())
    }

    fn capabilities(&self) -> Capabilities {
        let is_built_with = |option| self.api.is_built_with(option);
        let is_offered = |feature: &Feature| match feature {
            Feature::Handover | Feature::OddFiles => false,
            Feature::Math => is_built_with(c"ENABLE_MATH_FUNCTIONS") == Some(true),
            Feature::Json => is_built_with(c"OMIT_JSON") == Some(false),
            Feature::BlobPattern => is_built_with(c"LIKE_DOESNT_MATCH_BLOBS") == Some(false),
            _ => true,
        };
        let takes_samples = is_built_with(c"ENABLE_STAT4") == Some(true);
        use JournalMode::{Delete, Persist, Truncate, Wal};
        Capabilities {
            sql_version: self.api.version_number().unsigned_abs(),
            journal_modes: vec![Wal, Delete, Truncate, Persist],
            offers: Feature::OPTIONAL.iter().copied().filter(is_offered).collect(),
            dialect: Dialect { has_schemas: true, takes_samples, ..Dialect::default() },
            registered_functions: true,
            // Releases reword their errors, but builds of one release don't.
            exact_texts: self.api.version_number() == rusqlite::version_number(),
            shares_sqlite_bugs: true,
            locks_through_host: true,
            several_processes: true,
            survives_sector_damage: true,
            ..Capabilities::default()
        }
    }

    fn open(&self, _host: Host, path: &str) -> Result<Box<dyn Database>, SqlError> {
        self.api.reseed();
        Ok(Box::new(SqliteFile { api: self.api, path: path.to_owned() }))
    }
}

/// SQLite has no object for a database: its connections share only the files.
struct SqliteFile {
    api: &'static Api,
    path: String,
}

impl Database for SqliteFile {
    fn connect(&self) -> Result<Box<dyn Connection>, SqlError> {
        Ok(Box::new(SqliteConnection::open(self.api, &self.path)?))
    }
}
