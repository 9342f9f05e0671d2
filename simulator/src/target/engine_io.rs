//! The engine's files, clock and randomness, on the simulated host.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::AtomicU32;
use std::time::{Duration, SystemTime};

use shakedown_engine::io::{
    Access, File, HandOver, Io, Lock as EngineLock, Region as EngineRegion,
};

use crate::world::{Host, HostFile, Lock, Region};

/// A file, and the name that it was opened by.
struct NamedFile {
    file: HostFile,
    path: Option<String>,
}

impl Io for Host {
    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        let path = path.to_string_lossy().into_owned();
        let file = Host::open(*self, &path, access == Access::Create)?;
        Ok(Box::new(NamedFile { file, path: Some(path) }))
    }

    fn open_temporary(&self) -> io::Result<Box<dyn File>> {
        Ok(Box::new(NamedFile { file: Host::open_temporary(*self)?, path: None }))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        Host::remove(*self, &path.to_string_lossy())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        Host::rename(*self, &from.to_string_lossy(), &to.to_string_lossy())
    }

    fn sync_directory(&self, _path: &Path) -> io::Result<()> {
        Host::sync_directory(*self)
    }

    fn shares_memory(&self) -> bool {
        true
    }

    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(self.now_seconds().unsigned_abs())
    }

    fn fill_random(&self, buffer: &mut [u8]) {
        Host::fill_random(*self, buffer);
    }

    fn sleep(&self, duration: Duration) {
        Host::sleep(*self, duration);
    }

    fn hand_over(&self, _point: HandOver) {
        self.barrier();
    }
}

impl EngineRegion for Region {
    fn words(&self) -> &[AtomicU32] {
        self.words()
    }
}

impl File for NamedFile {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.file.read_at(buffer, offset)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.file.write_at(bytes, offset)
    }

    fn sync(&self) -> io::Result<()> {
        self.file.sync()
    }

    fn truncate(&self, length: u64) -> io::Result<()> {
        self.file.truncate(length)
    }

    fn length(&self) -> io::Result<u64> {
        self.file.length()
    }

    fn try_lock(&self, range: Range<u64>, lock: EngineLock) -> io::Result<bool> {
        let lock = match lock {
            EngineLock::Unlocked => Lock::Unlocked,
            EngineLock::Shared => Lock::Shared,
            EngineLock::Exclusive => Lock::Exclusive,
        };
        self.file.try_lock(range, lock)
    }

    fn lock_of_others(&self, range: Range<u64>) -> io::Result<EngineLock> {
        Ok(match self.file.lock_of_others(range)? {
            Lock::Unlocked => EngineLock::Unlocked,
            Lock::Shared => EngineLock::Shared,
            Lock::Exclusive => EngineLock::Exclusive,
        })
    }

    fn map(&self, index: usize, grow: bool) -> io::Result<Option<Box<dyn EngineRegion>>> {
        Ok(self.file.map(index, grow)?.map(|region| Box::new(region) as _))
    }

    fn has_moved(&self) -> io::Result<bool> {
        self.path.as_ref().map_or(Ok(false), |path| self.file.is_named(path).map(|named| !named))
    }
}
