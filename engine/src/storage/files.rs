//! The names of a database's files, and opening them.

use std::io::ErrorKind::{self, PermissionDenied, ReadOnlyFilesystem};
use std::path::{Path, PathBuf};

use crate::io::{Access, File, Io};
use crate::{Error, ErrorCode, Result};

/// The files that lie beside a database.
pub(super) struct Paths {
    pub(super) log: PathBuf,
    /// A copy of the log that is being made. It is never read under this name.
    pub(super) new_log: PathBuf,
    pub(super) journal: PathBuf,
    pub(super) shm: PathBuf,
}

impl Paths {
    pub(super) fn beside(database: &Path) -> Self {
        let with = |suffix| {
            let mut name = database.as_os_str().to_owned();
            name.push(suffix);
            PathBuf::from(name)
        };
        Self {
            log: with("-wal"),
            new_log: with("-wal-new"),
            journal: with("-journal"),
            shm: with("-shm"),
        }
    }
}

/// Returns the file, and whether it is read-only.
pub(super) fn open_database(
    io: &dyn Io,
    path: &Path,
    read_only: bool,
) -> Result<(Box<dyn File>, bool)> {
    match io.open(path, if read_only { Access::Read } else { Access::Create }) {
        Ok(file) => Ok((file, read_only)),
        Err(error) if matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem) => {
            Ok((io.open(path, Access::Read).map_err(|_| cannot_open(path, error))?, true))
        }
        Err(error) => Err(cannot_open(path, error)),
    }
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

pub(super) fn cannot_open(path: &Path, error: std::io::Error) -> Error {
    if error.kind() == ErrorKind::StorageFull {
        return error.into();
    }
    Error::from(ErrorCode::CannotOpen).with_cause(format!("{}: {error}", path.display()))
}
