//! The `-shm` file, as SQLite's Unix VFS uses it.
//!
//! Each connection has a handle and locks of its own, as if it were a process. That allows every
//! order of events that connections of one process can have, and those of separate ones too.

use std::io;
use std::ops::Range;

use crate::lock_bytes::{WAL_IN_USE, WAL_WRITE};
use crate::world::{Host, HostFile, Lock, Region};

const HOST: Host = Host::CURRENT;

pub(super) struct WalIndex {
    file: HostFile,
    path: String,
    /// They keep the memory that SQLite has pointers to.
    regions: Vec<Option<Region>>,
}

impl WalIndex {
    /// Gives none while another opener is emptying the file.
    pub fn open(database: &str) -> io::Result<Option<Self>> {
        let path = format!("{database}-shm");
        let file = HOST.open(&path, true)?;
        let has_joined = HOST.between_processes(|| join(&file))?;
        Ok(has_joined.then_some(Self { file, path, regions: Vec::new() }))
    }

    /// Null if the region doesn't exist, and isn't to be made.
    pub fn map(&mut self, index: usize, grow: bool) -> io::Result<*mut u8> {
        let Some(region) = self.file.map(index, grow)? else { return Ok(std::ptr::null_mut()) };
        self.regions.resize(self.regions.len().max(index + 1), None);
        Ok(self.regions[index].insert(region).words().as_ptr().cast_mut().cast())
    }

    /// The locks are numbered from 0.
    pub fn try_lock(&self, locks: Range<u64>, lock: Lock) -> io::Result<bool> {
        self.file.try_lock(WAL_WRITE.start + locks.start..WAL_WRITE.start + locks.end, lock)
    }

    pub fn remove(self) {
        // SQLite doesn't look at the result: the next opener empties a file that is left.
        let _ = HOST.between_processes(|| HOST.remove(&self.path));
    }
}

fn join(file: &HostFile) -> io::Result<bool> {
    match file.lock_of_others(WAL_IN_USE)? {
        Lock::Exclusive => return Ok(false),
        Lock::Shared => {}
        Lock::Unlocked if file.try_lock(WAL_IN_USE, Lock::Exclusive)? => file.truncate(0)?,
        Lock::Unlocked => return Ok(false),
    }
    file.try_lock(WAL_IN_USE, Lock::Shared)
}
