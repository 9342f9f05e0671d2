//! How a case's database, connections and disk are set up.

use serde::{Deserialize, Serialize};

use super::Processes;
use super::application::Application;

/// The settings of a run. Every connection gets them as it opens.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// `PRAGMA page_size`.
    pub page_size: u32,
    /// `PRAGMA cache_size`, in pages.
    pub cache_pages: u32,
    /// `PRAGMA journal_mode`.
    pub journal_mode: JournalMode,
    /// `PRAGMA synchronous`.
    pub synchronous: Synchronous,
    /// `PRAGMA busy_timeout`.
    pub busy_timeout_ms: u32,
    /// `PRAGMA wal_autocheckpoint`.
    pub autocheckpoint_frames: u32,
    /// `PRAGMA foreign_keys`.
    pub foreign_keys: bool,
    /// Whether `foreign_keys` is only being tried, as nothing in the user's SQL mentions them.
    pub(crate) guesses_foreign_keys: bool,
    /// Whether a torn write damages only the bytes that were written, or their whole sectors.
    pub powersafe_overwrite: bool,
    /// How large those sectors are.
    pub sector_bytes: u32,
    /// Whether power loss may leave a sector as any of its unsynced writes did, and not only as the
    /// last; and whether a new file's name needs a sync of its directory, and not only of the file.
    pub strict_disk: bool,
    /// Which process each connection is in.
    pub processes: Processes,
    /// Further pragmas for every connection, each as `name=value`.
    pub pragmas: Vec<String>,
    /// Whether SQLite's known bugs that harm data are counted, and no failure. Generated cases for
    /// a build of SQLite say so.
    pub allow_known_bugs: bool,
    /// The user's own database and workload.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) application: Option<Application>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            page_size: 4096,
            cache_pages: 2000,
            journal_mode: JournalMode::Wal,
            synchronous: Synchronous::Full,
            busy_timeout_ms: 0,
            autocheckpoint_frames: 1000,
            foreign_keys: false,
            guesses_foreign_keys: false,
            powersafe_overwrite: true,
            sector_bytes: 512,
            strict_disk: false,
            processes: Processes::default(),
            pragmas: Vec::new(),
            allow_known_bugs: false,
            application: None,
        }
    }
}

impl Settings {
    /// The statements that set up a new connection.
    pub(crate) fn statements(&self) -> Vec<String> {
        let mut statements = vec![
            format!("PRAGMA busy_timeout = {}", self.busy_timeout_ms),
            format!("PRAGMA page_size = {}", self.page_size),
            // The move to WAL mode goes through a rollback journal, which NORMAL doesn't keep safe.
            format!("PRAGMA journal_mode = {}", self.journal_mode.name()),
            format!("PRAGMA synchronous = {}", self.synchronous.name()),
            format!("PRAGMA cache_size = {}", self.cache_pages),
            format!("PRAGMA wal_autocheckpoint = {}", self.autocheckpoint_frames),
            format!("PRAGMA foreign_keys = {}", u8::from(self.foreign_keys)),
        ];
        statements.extend(self.pragmas.iter().map(|pragma| format!("PRAGMA {pragma}")));
        statements
    }
}

/// How commits are made atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum JournalMode {
    /// A write-ahead log.
    Wal,
    /// A rollback journal, removed at commit.
    Delete,
    /// A rollback journal, emptied at commit.
    Truncate,
    /// A rollback journal whose header is zeroed at commit.
    Persist,
}

impl JournalMode {
    /// The pragma's value.
    pub fn name(self) -> &'static str {
        match self {
            Self::Wal => "wal",
            Self::Delete => "delete",
            Self::Truncate => "truncate",
            Self::Persist => "persist",
        }
    }

    /// Whether an acknowledged commit must survive power loss.
    pub(crate) fn promises_durability(self, synchronous: Synchronous) -> bool {
        // In DELETE mode the commit is the journal's removal, which only EXTRA syncs.
        synchronous >= if self == Self::Delete { Synchronous::Extra } else { Synchronous::Full }
    }
}

/// How often the database syncs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Synchronous {
    /// Never.
    Off,
    /// With a WAL, at checkpoints.
    Normal,
    /// At every commit.
    Full,
    /// At every commit, and after removing a journal.
    Extra,
}

impl Synchronous {
    /// The pragma's value.
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Normal => "normal",
            Self::Full => "full",
            Self::Extra => "extra",
        }
    }

    /// Reads a value of the pragma, a name or a number.
    pub fn parse(value: &str) -> Option<Self> {
        [Self::Off, Self::Normal, Self::Full, Self::Extra].into_iter().find(|mode| {
            value.eq_ignore_ascii_case(mode.name()) || value.parse() == Ok(*mode as u8)
        })
    }
}
