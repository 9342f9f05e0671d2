//! Whether the files still have their names.
//!
//! Recovery and other processes find a log or a journal by its database's name, and by nothing else.
//! So a commit is safe only while the files have theirs. Once they don't, whatever has those names
//! is another database's.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use super::Store;
use crate::io::File;
use crate::storage::files::Paths;
use crate::{Error, ErrorCode, Result, planted};

pub(super) fn refusal(cause: &str) -> Error {
    Error::from(ErrorCode::ReadOnly).with_cause(cause)
}

pub(super) fn require_name(file: Option<&dyn File>, cause: &str) -> Result<()> {
    match file.map(File::has_moved).transpose()? {
        Some(true) if !planted!(MovedDatabaseWritten) => Err(refusal(cause)),
        _ => Ok(()),
    }
}

impl Store {
    /// `None` if the files go when the store does.
    pub(in crate::storage) fn lasting_paths(&self) -> Option<&Paths> {
        self.persistent.then_some(&self.paths)
    }

    /// Whether this is the file of a resolved path.
    pub(in crate::storage) fn is_at(&self, path: &Path) -> bool {
        self.persistent && self.paths.database == path
    }

    /// Whether opening `path` would find this file.
    pub(crate) fn is_found_at(&self, path: &Path) -> bool {
        self.io.resolve(path).is_ok_and(|path| self.is_at(&path))
            && self.require_database_name().is_ok()
    }

    pub(super) fn require_database_name(&self) -> Result<()> {
        let cause = "the file has been moved or deleted since it was opened";
        require_name(Some(&*self.database), cause)
    }

    /// Fails if the file could be opened by a name beside which its log or journal doesn't lie.
    pub(super) fn require_one_name(&self) -> Result<()> {
        if !self.has_one_name.load(Relaxed)
            && let count @ 2.. = self.database.link_count()?
        {
            return Err(refusal(&format!(
                "the file has {count} hard links, and only one would find its log: write to a copy"
            )));
        }
        self.has_one_name.store(true, Relaxed);
        Ok(())
    }
}
