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
        let log = self.shared().log.clone();
        let shm = log.as_ref().and_then(|log| log.index()?.file.clone());
        let files = [Some(self.database.clone()), log.and_then(|log| log.open_file()), shm];
        for error in files.iter().flatten().filter_map(|file| file.restrict_to(source).err()) {
            log::warn!("a copy stays more readable than its source: {error}");
        }
    }
}
