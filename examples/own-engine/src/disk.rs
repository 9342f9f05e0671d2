//! The engine's own I/O traits, on the simulated host. Nothing may reach the real machine: no
//! file, no clock, no randomness, no sleep.

use std::io::Result;
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, SystemTime};

use my_engine::io::{Access, File, Io, Lock};
use simulator::{Host, HostFile};

pub struct Disk {
    pub host: Host,
    pub syncs: bool,
}

struct DiskFile {
    file: HostFile,
    syncs: bool,
}

impl Disk {
    fn wrap(&self, file: HostFile) -> Box<dyn File> {
        Box::new(DiskFile { file, syncs: self.syncs })
    }
}

impl Io for Disk {
    fn open(&self, path: &Path, access: Access) -> Result<Box<dyn File>> {
        Ok(self.wrap(self.host.open(&path.to_string_lossy(), access == Access::Create)?))
    }

    fn open_temporary(&self) -> Result<Box<dyn File>> {
        Ok(self.wrap(self.host.open_temporary()?))
    }

    fn remove(&self, path: &Path) -> Result<()> {
        self.host.remove(&path.to_string_lossy())
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        self.host.rename(&from.to_string_lossy(), &to.to_string_lossy())
    }

    fn sync_directory(&self, _path: &Path) -> Result<()> {
        self.host.sync_directory()
    }

    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(self.host.now_seconds().unsigned_abs())
    }

    fn fill_random(&self, buffer: &mut [u8]) {
        self.host.fill_random(buffer);
    }

    fn sleep(&self, duration: Duration) {
        self.host.sleep(duration);
    }
}

impl File for DiskFile {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        self.file.read_at(buffer, offset)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> Result<()> {
        self.file.write_at(bytes, offset)
    }

    fn sync(&self) -> Result<()> {
        if self.syncs { self.file.sync() } else { Ok(()) }
    }

    fn truncate(&self, length: u64) -> Result<()> {
        self.file.truncate(length)
    }

    fn length(&self) -> Result<u64> {
        self.file.length()
    }

    fn try_lock(&self, range: Range<u64>, lock: Lock) -> Result<bool> {
        match lock {
            Lock::Unlocked => self.file.try_lock(range, simulator::Lock::Unlocked),
            Lock::Shared => self.file.try_lock(range, simulator::Lock::Shared),
            Lock::Exclusive => self.file.try_lock(range, simulator::Lock::Exclusive),
        }
    }
}
