//! An open file of the operating system.

use std::fs::{self, Metadata};
use std::io::{Error, ErrorKind, Result};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use super::region;
use crate::io::{File, Lock, Permissions, Region};

// A classic POSIX lock belongs to the process, and goes when any of its handles on the file is
// closed. An open-file-description lock belongs to the handle, and still conflicts with SQLite's.
#[cfg(not(any(target_os = "linux", target_os = "android", target_os = "macos")))]
use libc::{F_GETLK as GET_LOCK, F_SETLK as SET_LOCK};
#[cfg(any(target_os = "linux", target_os = "android", target_os = "macos"))]
use libc::{F_OFD_GETLK as GET_LOCK, F_OFD_SETLK as SET_LOCK};

pub(super) struct OsFile {
    file: fs::File,
    /// Absolute, and without links. A scratch file has none.
    path: Option<PathBuf>,
    identity: (u64, u64),
    forks_at_open: u32,
    was_locked: AtomicBool,
}

fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

/// Once a file's times have been asked for, Linux has its next write update the inode. Every
/// commit asks this of the log, so it asks for no more than it needs.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn identity_at(path: &Path) -> Result<(u64, u64)> {
    let path = std::ffi::CString::new(path.as_os_str().as_encoded_bytes())?;
    // SAFETY: zero is a valid `statx`.
    let mut found: libc::statx = unsafe { std::mem::zeroed() };
    // SAFETY: the path and the answer outlive the call.
    match unsafe { libc::statx(libc::AT_FDCWD, path.as_ptr(), 0, libc::STATX_INO, &mut found) } {
        0 => Ok((libc::makedev(found.stx_dev_major, found.stx_dev_minor), found.stx_ino)),
        _ => Err(Error::last_os_error()),
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn identity_at(path: &Path) -> Result<(u64, u64)> {
    Ok(identity(&fs::metadata(path)?))
}

/// How many forks lie between this process and the one that first asked. Asking the system for the
/// process's id instead would add a call to every lock.
fn fork_count() -> u32 {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    static WATCHING: Once = Once::new();
    extern "C" fn in_child() {
        COUNT.fetch_add(1, Ordering::Relaxed);
    }
    // SAFETY: the handler does nothing that the child of a fork may not do.
    WATCHING.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
    COUNT.load(Ordering::Relaxed)
}

impl OsFile {
    pub(super) fn new(mut file: fs::File, path: Option<PathBuf>) -> Result<Self> {
        // In a program that has closed its standard streams, a stray print would land in the file.
        // A duplicate never gets one of their numbers.
        if file.as_raw_fd() <= libc::STDERR_FILENO {
            file = file.try_clone()?;
        }
        let (identity, forks_at_open) = (identity(&file.metadata()?), fork_count());
        Ok(Self { file, path, identity, forks_at_open, was_locked: AtomicBool::new(false) })
    }

    /// After a fork, the parent goes on with the same handle and the same locks.
    fn require_own(&self) -> Result<()> {
        if self.forks_at_open == fork_count() {
            return Ok(());
        }
        Err(Error::other("it was opened before a fork: open it again in this process"))
    }

    /// Sets a lock or asks about one, and returns the kind of lock that the answer names.
    fn control_locks(&self, command: libc::c_int, range: Range<u64>, lock: Lock) -> Result<Lock> {
        const KINDS: [(Lock, libc::c_short); 3] = [
            (Lock::Unlocked, libc::F_UNLCK as _),
            (Lock::Shared, libc::F_RDLCK as _),
            (Lock::Exclusive, libc::F_WRLCK as _),
        ];
        // SAFETY: zero is a valid `flock`.
        let mut request: libc::flock = unsafe { std::mem::zeroed() };
        request.l_type = KINDS[lock as usize].1;
        request.l_whence = libc::SEEK_SET as _;
        request.l_start = range.start as _;
        request.l_len = (range.end - range.start) as _;
        // SAFETY: the descriptor is open, and the request outlives the call.
        while unsafe { libc::fcntl(self.file.as_raw_fd(), command, &mut request) } != 0 {
            let error = Error::last_os_error();
            if error.kind() != ErrorKind::Interrupted {
                return Err(error);
            }
        }
        Ok(KINDS.iter().find(|kind| kind.1 == request.l_type).map_or(lock, |kind| kind.0))
    }
}

impl Drop for OsFile {
    /// A child process that another thread is starting shares the handle for a moment, and would
    /// keep its locks alive.
    fn drop(&mut self) {
        if *self.was_locked.get_mut() {
            self.try_lock(0..i32::MAX as u64, Lock::Unlocked).ok();
        }
    }
}

impl File for OsFile {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            match self.file.read_at(&mut buffer[filled..], offset + filled as u64) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(filled)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> Result<()> {
        self.file.write_all_at(bytes, offset)
    }

    fn sync(&self) -> Result<()> {
        self.file.sync_data()
    }

    fn truncate(&self, length: u64) -> Result<()> {
        self.file.set_len(length)
    }

    fn length(&self) -> Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    fn try_lock(&self, range: Range<u64>, lock: Lock) -> Result<bool> {
        self.require_own()?;
        self.was_locked.store(true, Ordering::Relaxed);
        match self.control_locks(SET_LOCK, range, lock) {
            Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => {
                Ok(false)
            }
            outcome => outcome.map(|_| true),
        }
    }

    fn lock_of_others(&self, range: Range<u64>) -> Result<Lock> {
        // The answer is any one lock that is in the way. Those on a single byte are all alike.
        let is_one_byte = range.end - range.start == 1;
        match self.control_locks(GET_LOCK, range.clone(), Lock::Exclusive)? {
            Lock::Shared if !is_one_byte => {
                match self.control_locks(GET_LOCK, range, Lock::Shared)? {
                    Lock::Unlocked => Ok(Lock::Shared),
                    stronger => Ok(stronger),
                }
            }
            found => Ok(found),
        }
    }

    fn map(&self, index: usize, grow: bool) -> Result<Option<Box<dyn Region>>> {
        region::map(&self.file, index, grow)
    }

    fn has_moved(&self) -> Result<bool> {
        self.require_own()?;
        match self.path.as_deref().map(identity_at) {
            None => Ok(false),
            Some(Ok(named)) => Ok(named != self.identity),
            Some(Err(error)) => match error.kind() {
                ErrorKind::NotFound | ErrorKind::NotADirectory => Ok(true),
                _ => Err(error),
            },
        }
    }

    fn link_count(&self) -> Result<u64> {
        Ok(self.file.metadata()?.nlink())
    }

    fn permissions(&self) -> Result<Option<Permissions>> {
        Ok(Some(Permissions::from(&self.file.metadata()?)))
    }

    fn restrict_to(&self, source: Permissions) -> Result<()> {
        let own = Permissions::from(&self.file.metadata()?);
        match own.mode & !source.withheld_from(own.group) {
            mode if mode == own.mode => Ok(()),
            mode => self.file.set_permissions(fs::Permissions::from_mode(mode)),
        }
    }
}
