//! The operating system's files, clock and randomness.

mod file;
mod open;
mod region;

use std::fs;
use std::io::{Error, ErrorKind, Result};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::{Access, File, Io};
use file::OsFile;

/// The real world. Databases use it unless they are given another [`Io`].
#[derive(Clone, Copy, Debug, Default)]
pub struct OsIo;

impl Io for OsIo {
    fn open(&self, path: &Path, access: Access) -> Result<Box<dyn File>> {
        let file = open::open(path, access)?;
        Ok(Box::new(OsFile::new(file, Some(self.resolve(path)?))?))
    }

    fn resolve(&self, path: &Path) -> Result<PathBuf> {
        fs::canonicalize(path)
    }

    fn length_of(&self, path: &Path) -> Result<Option<u64>> {
        match fs::symlink_metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Ok(found) if found.is_file() => Ok(Some(found.len())),
            _ => self.open(path, Access::Read)?.length().map(Some),
        }
    }

    fn open_temporary(&self) -> Result<Box<dyn File>> {
        let file = tempfile::tempfile().map_err(|error| {
            let folder = std::env::temp_dir();
            Error::new(error.kind(), format!("a scratch file in {}: {error}", folder.display()))
        })?;
        Ok(Box::new(OsFile::new(file, None)?))
    }

    fn remove(&self, path: &Path) -> Result<()> {
        fs::remove_file(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        fs::rename(from, to)
    }

    fn sync_directory(&self, path: &Path) -> Result<()> {
        let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
        let synced = fs::File::open(parent.unwrap_or(Path::new("."))).and_then(|it| it.sync_all());
        match synced.as_ref().map_err(Error::kind) {
            // Some file systems can't sync a directory, and some directories can't be opened.
            Err(ErrorKind::InvalidInput | ErrorKind::Unsupported | ErrorKind::PermissionDenied) => {
                Ok(())
            }
            _ => synced,
        }
    }

    fn shares_memory(&self) -> bool {
        true
    }

    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    fn utc_offset_seconds(&self, unix_seconds: i64) -> i64 {
        let time = unix_seconds as _;
        // SAFETY: zero is a valid `tm`, and both pointers outlive the call.
        let local = unsafe {
            let mut local: libc::tm = std::mem::zeroed();
            (!libc::localtime_r(&time, &mut local).is_null()).then_some(local)
        };
        local.map_or(0, |local| local.tm_gmtoff as _)
    }

    fn fill_random(&self, buffer: &mut [u8]) {
        getrandom::fill(buffer).expect("the operating system has a source of randomness");
    }

    fn sleep(&self, duration: Duration) {
        std::thread::sleep(duration);
    }
}
