//! The databases that are measured, behind one interface. Each is driven through its usual Rust API.

mod engine;
pub mod sqlite;
#[cfg(feature = "turso")]
mod turso;

use std::path::Path;

use shakedown_engine::ValueRef;

use crate::Result;
use crate::digest::Digest;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Contender {
    Engine,
    Sqlite,
    #[cfg(feature = "turso")]
    Turso,
}

/// What every connection of every contender is set to, besides WAL mode.
#[derive(Clone, Debug, clap::Args)]
pub struct Settings {
    /// The size of the page cache
    #[arg(long, default_value_t = 2000, value_name = "KIB", global = true)]
    pub cache_kib: u32,
    /// When to wait for the disk
    #[arg(long, default_value = "normal", value_parser = ["off", "normal", "full"], global = true)]
    pub synchronous: String,
}

trait Store: Sync {
    fn connect(&self) -> Result<Box<dyn Connection>>;
}

pub trait Connection {
    fn prepare(&self, sql: &str) -> Result<Box<dyn Statement + '_>>;

    /// Runs one statement, and returns the digest of its rows.
    fn run(&self, sql: &str) -> Result<Digest> {
        let mut digest = Digest::default();
        self.prepare(sql)?.run(&[], &mut digest)?;
        Ok(digest)
    }

    fn run_all(&self, statements: &[&str]) -> Result<()> {
        statements.iter().try_for_each(|sql| self.run(sql).map(drop))
    }
}

pub trait Statement {
    /// Runs to the end, and adds every value of every row to `digest`.
    fn run(&mut self, parameters: &[ValueRef<'_>], digest: &mut Digest) -> Result<()>;
}

/// A database file, opened by one contender.
pub struct Database<'a> {
    store: Box<dyn Store>,
    settings: &'a Settings,
}

impl Contender {
    pub fn name(self) -> &'static str {
        match self {
            Self::Engine => "Engine",
            Self::Sqlite => "SQLite",
            #[cfg(feature = "turso")]
            Self::Turso => "Turso",
        }
    }

    /// Turso's time for this IN grows with the square of the rows.
    pub fn can_finish(self, workload: &str) -> bool {
        matches!(self, Self::Engine | Self::Sqlite) || workload != "in-subquery"
    }

    pub fn open<'a>(self, path: &Path, settings: &'a Settings) -> Result<Database<'a>> {
        let store: Box<dyn Store> = match self {
            Self::Engine => Box::new(shakedown_engine::Database::open(path)?),
            Self::Sqlite => Box::new(sqlite::File(path.to_owned())),
            #[cfg(feature = "turso")]
            Self::Turso => Box::new(turso::open(path)?),
        };
        Ok(Database { store, settings })
    }
}

impl Database<'_> {
    pub fn connect(&self) -> Result<Box<dyn Connection>> {
        let connection = self.store.connect()?;
        connection.run_all(&[
            "PRAGMA busy_timeout = 10000",
            "PRAGMA journal_mode = WAL",
            "PRAGMA foreign_keys = OFF",
            &format!("PRAGMA synchronous = {}", self.settings.synchronous),
            &format!("PRAGMA cache_size = -{}", self.settings.cache_kib),
        ])?;
        Ok(connection)
    }
}
