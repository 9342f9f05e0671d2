//! What each connection may choose for itself.

use std::time::Duration;

/// When to wait for the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Synchronous {
    /// Hardly ever. A loss of power may damage the database.
    Off,
    /// In WAL mode only around checkpoints, so that a loss of power may take the last commits.
    Normal,
    /// At every commit too.
    Full,
}

/// A connection's settings. Changing one does no I/O.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) synchronous: Synchronous,
    /// For a database that is not in WAL mode.
    pub(crate) journal_mode: JournalMode,
    /// As `PRAGMA cache_size`: pages, or KiB if negative.
    pub(crate) cache_size: i64,
    pub(crate) busy_timeout: Duration,
    /// The length of the log at which a commit runs a checkpoint; 0 for never.
    pub(crate) autocheckpoint_frames: u32,
    /// `PRAGMA temp_store = MEMORY`
    pub(crate) scratch_in_memory: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            synchronous: Synchronous::Full,
            journal_mode: JournalMode::Delete,
            cache_size: -2000,
            busy_timeout: Duration::ZERO,
            autocheckpoint_frames: 1000,
            scratch_in_memory: false,
        }
    }
}

impl Settings {
    pub(crate) fn cache_pages(&self, page_size: usize) -> usize {
        const FEWEST: u64 = 2;
        let size = self.cache_size.unsigned_abs().min(u32::MAX.into());
        let pages = if self.cache_size < 0 { size * 1024 / page_size as u64 } else { size };
        usize::try_from(pages.max(FEWEST)).unwrap_or(usize::MAX)
    }
}

/// What a commit leaves of its journal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum JournalMode {
    #[default]
    Delete,
    Truncate,
    Persist,
}
