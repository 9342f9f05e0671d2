//! Opening a database, and the side files whose names are made from its own.
//!
//! Nobody chose a side file's name, so whatever has that name may be a stranger's. And it holds the
//! database's content, so it must be open to the same users: no more, and after a crash no fewer.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{Error, ErrorKind, Result};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

use crate::io::{Access, Permissions};

const SIDE_SUFFIXES: [&str; 5] = ["-wal", "-wal-new", "-journal", "-journal-new", "-shm"];

pub(super) fn open(path: &Path, access: Access) -> Result<File> {
    match database_of(path) {
        Some(database) => open_side_file(path, access, &database),
        None => open_regular(path, access, 0o644, 0),
    }
}

/// The database, if `path` names one of its side files.
fn database_of(path: &Path) -> Option<Metadata> {
    let name = path.as_os_str().as_bytes();
    let database = SIDE_SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix.as_bytes()))?;
    fs::metadata(OsStr::from_bytes(database)).ok().filter(Metadata::is_file)
}

fn open_regular(path: &Path, access: Access, mode: u32, flags: libc::c_int) -> Result<File> {
    let file = File::options()
        .read(true)
        .write(access != Access::Read)
        .create(access == Access::Create)
        .mode(mode)
        // Opening a named pipe would wait for its other end.
        .custom_flags(flags | libc::O_NONBLOCK | libc::O_NOCTTY)
        .open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(Error::other("not a regular file")) }
}

fn open_side_file(path: &Path, access: Access, database: &Metadata) -> Result<File> {
    let file = open_regular(path, access, 0o600, libc::O_NOFOLLOW).map_err(|error| {
        if path.is_symlink() { Error::other("it is a symbolic link") } else { error }
    })?;
    if access != Access::Read && file.metadata()?.nlink() > 1 {
        return Err(Error::other("it is a hard link"));
    }
    if access == Access::Create {
        take_after(&file, database)?;
    }
    Ok(file)
}

/// Gives a file the database's owner, group and mode, as far as this user may.
fn take_after(file: &File, database: &Metadata) -> Result<()> {
    // Only root can give a file away, and only a member can choose a group.
    if fchown(file, Some(database.uid()), Some(database.gid())).is_err() {
        fchown(file, None, Some(database.gid())).ok();
    }
    let (wanted, found) = (Permissions::from(database), file.metadata()?);
    let withheld = wanted.withheld_from(found.gid());
    match file.set_permissions(fs::Permissions::from_mode(wanted.mode & !withheld)) {
        Err(_) if found.mode() & withheld & 0o444 != 0 => {
            Err(Error::new(ErrorKind::PermissionDenied, "it is more readable than its database"))
        }
        // Some file systems have one mode for all files.
        _ => Ok(()),
    }
}
