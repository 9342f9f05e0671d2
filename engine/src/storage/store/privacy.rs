//! Keeping a copy as private as its source.

use super::Store;
use crate::Result;
use crate::io::Permissions;

impl Store {
    /// Who may read the database. `None` if it is in memory.
    pub(crate) fn permissions(&self) -> Result<Option<Permissions>> {
        Ok(self.database.permissions()?)
    }

    /// Closes the files to those who may not read `source`. A later log takes after the database.
    ///
    /// It only warns if that fails, as on a file system without modes.
    pub(crate) fn restrict_to(&self, source: Permissions) {
        let log = self.shared().log_file.clone();
        let of_log = log.map_or(Ok(()), |log| log.restrict_to(source));
        if let Err(error) = self.database.restrict_to(source).and(of_log) {
            log::warn!("a copy stays more readable than its source: {error}");
        }
    }
}
