//! Whether the files still have their names.
//!
//! Recovery finds a log by its database's name, and by nothing else. So a commit is safe only while
//! both files have theirs. Once they don't, whatever has those names is another database's.

use super::{LogState, Store};
use crate::storage::wal;
use crate::{Error, ErrorCode, Result, planted};

fn refusal(cause: &str) -> Error {
    Error::from(ErrorCode::ReadOnly).with_cause(cause)
}

impl Store {
    /// Fails unless the next open of this file would find what is written to the log now.
    pub(super) fn require_names(&self) -> Result<()> {
        self.require_database_name()?;
        if self.log_has_moved()? && !planted!(MovedDatabaseWritten) {
            return Err(refusal("its log has been moved or deleted: close it, and open it again"));
        }
        Ok(())
    }

    pub(super) fn require_database_name(&self) -> Result<()> {
        if self.database.has_moved()? && !planted!(MovedDatabaseWritten) {
            return Err(refusal("the file has been moved or deleted since it was opened"));
        }
        Ok(())
    }

    /// Fails if the file could be opened by a name beside which the log doesn't lie.
    pub(super) fn require_one_name(&self) -> Result<()> {
        match self.database.link_count()? {
            0 | 1 => Ok(()),
            count => Err(refusal(&format!(
                "the file has {count} hard links, and only one would find its log: write to a copy"
            ))),
        }
    }

    fn log_has_moved(&self) -> Result<bool> {
        Ok(self.log_file().has_moved()?)
    }

    /// Whether closing may remove the log by its name. Fails if the log can't be read either.
    ///
    /// The log of a database that has moved without it must go, or the next file of that name would
    /// take it for its own. But SQLite may have done so already, and written to it.
    pub(super) fn owns_log_name(&self, log: &LogState) -> Result<bool> {
        if planted!(CloseRemovesAnothersWal) {
            return Ok(true);
        }
        let has_name = !self.log_has_moved()?;
        if !self.database.has_moved()? {
            return Ok(has_name);
        }
        let found = wal::recover(&*self.log_file())?;
        if !log.writer.is_prefix_of(&found) {
            return Err(refusal("the file has been moved, and another has overwritten its log"));
        }
        Ok(has_name && !log.writer.is_overtaken_in(&found))
    }
}
