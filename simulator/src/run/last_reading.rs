//! Spares reading the same files twice in a row, as after a crash that follows another.

use std::cell::Cell;

use crate::world::Files;

/// Each file's name and hash.
type Fingerprint = Vec<(String, u128)>;

/// What was last found in a copy of the disk.
pub(super) struct LastReading<T>(Cell<Option<(Fingerprint, T)>>);

impl<T> Default for LastReading<T> {
    fn default() -> Self {
        Self(Cell::default())
    }
}

impl<T: Clone> LastReading<T> {
    /// What `read` finds in the files, which must follow from their bytes alone.
    pub fn of<E>(&self, files: &Files, read: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let fingerprint = Vec::from_iter(files.iter().map(|(name, it)| (name.clone(), it.hash())));
        let last = self.0.take().filter(|(last, _)| *last == fingerprint);
        let found = last.map_or_else(read, |(_, found)| Ok(found))?;
        self.0.set(Some((fingerprint, found.clone())));
        Ok(found)
    }
}
