//! The names of a database's files, and opening them.

use std::io::ErrorKind::{self, PermissionDenied, ReadOnlyFilesystem};
use std::path::{Path, PathBuf};

use super::page::BATCH_BYTES;
use crate::io::{Access, File, Io};
use crate::{Error, ErrorCode, Result};

/// The database's own name, and those of the files that lie beside it.
pub(super) struct Paths {
    pub(super) database: PathBuf,
    pub(super) log: PathBuf,
    pub(super) journal: PathBuf,
    pub(super) shm: PathBuf,
}

pub(super) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

impl Paths {
    pub(super) fn beside(database: PathBuf) -> Self {
        let [log, journal, shm] = ["-wal", "-journal", "-shm"].map(|it| with_suffix(&database, it));
        Self { database, log, journal, shm }
    }
}

/// Whether this user may not write there, whatever else is the case.
pub(super) fn is_forbidden(error: &std::io::Error) -> bool {
    matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem)
}

/// Opens the file with `access`, or else for reading. Returns whether it can be written.
pub(super) fn open_database(
    io: &dyn Io,
    path: &Path,
    access: Access,
) -> Result<(Box<dyn File>, bool)> {
    match io.open(path, access) {
        Ok(file) => Ok((file, access != Access::Read)),
        Err(error) if is_forbidden(&error) => {
            Ok((io.open(path, Access::Read).map_err(|_| cannot_open(path, error))?, false))
        }
        Err(error) => Err(cannot_open(path, error)),
    }
}

pub(super) fn open(io: &dyn Io, path: &Path, access: Access) -> Result<Box<dyn File>> {
    io.open(path, access).map_err(|error| cannot_open(path, error))
}

pub(super) fn open_if_present(
    io: &dyn Io,
    path: &Path,
    access: Access,
) -> Result<Option<Box<dyn File>>> {
    match io.open(path, access) {
        Ok(file) => Ok(Some(file)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(cannot_open(path, error)),
    }
}

pub(super) fn length_of(io: &dyn Io, path: &Path) -> Result<Option<u64>> {
    io.length_of(path).map_err(|error| cannot_open(path, error))
}

/// Returns whether there was such a file.
pub(super) fn remove_if_present(io: &dyn Io, path: &Path) -> std::io::Result<bool> {
    match io.remove(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

/// Puts a durable copy of the first `length` bytes of `file` in its place, at `path`. The new name
/// is durable once the directory is synced.
///
/// A failed sync may drop what it was to write and leave it readable, so syncing again proves
/// nothing. Writing the bytes again in place could tear those that are durable, and owed.
pub(super) fn replace_with_copy(
    io: &dyn Io,
    path: &Path,
    file: &dyn File,
    length: u64,
) -> std::io::Result<()> {
    let new_path = with_suffix(path, "-new");
    remove_if_present(io, &new_path)?;
    let write_copy = || {
        let (copy, mut buffer) = (io.open(&new_path, Access::Create)?, Vec::new());
        for offset in (0..length).step_by(BATCH_BYTES) {
            buffer.resize((length - offset).min(BATCH_BYTES as u64) as usize, 0);
            if file.read_at(&mut buffer, offset)? < buffer.len() {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            copy.write_at(&buffer, offset)?;
        }
        copy.sync()
    };
    write_copy().and_then(|()| io.rename(&new_path, path)).inspect_err(|_| {
        io.remove(&new_path).ok();
    })
}

pub(super) fn cannot_open(path: &Path, error: std::io::Error) -> Error {
    if error.kind() == ErrorKind::StorageFull {
        return error.into();
    }
    Error::from(ErrorCode::CannotOpen).with_cause(format!("{}: {error}", path.display()))
}
