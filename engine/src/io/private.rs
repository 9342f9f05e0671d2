//! The files of a database that only one connection sees, and that goes when it is closed.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Result};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};

use super::{Access, File, Io, Lock};

/// Each file has its start in memory, and the rest in a scratch file of another [`Io`], which also
/// gives time and randomness. Nothing is ever synced.
pub(crate) struct PrivateIo {
    outer: Arc<dyn Io>,
    memory_bytes: u64,
    files: Mutex<BTreeMap<PathBuf, Arc<Content>>>,
}

struct Content {
    outer: Arc<dyn Io>,
    memory_bytes: u64,
    start: Mutex<Vec<u8>>,
    rest: OnceLock<Box<dyn File>>,
    /// Whatever the scratch file has beyond it is left over.
    length: AtomicU64,
}

fn hold<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl PrivateIo {
    pub(crate) fn new(outer: Arc<dyn Io>, memory_bytes: u64) -> Self {
        Self { outer, memory_bytes, files: Mutex::default() }
    }

    fn empty_file(&self) -> Arc<Content> {
        Arc::new(Content {
            outer: Arc::clone(&self.outer),
            memory_bytes: self.memory_bytes,
            start: Mutex::default(),
            rest: OnceLock::new(),
            length: AtomicU64::new(0),
        })
    }
}

impl Io for PrivateIo {
    fn open(&self, path: &Path, access: Access) -> Result<Box<dyn File>> {
        let mut files = hold(&self.files);
        let content = match access {
            Access::Create => files.entry(path.to_owned()).or_insert_with(|| self.empty_file()),
            Access::Read | Access::Write => files.get(path).ok_or(ErrorKind::NotFound)?,
        };
        Ok(Box::new(Arc::clone(content)))
    }

    fn open_temporary(&self) -> Result<Box<dyn File>> {
        self.outer.open_temporary()
    }

    fn remove(&self, path: &Path) -> Result<()> {
        let removed = hold(&self.files).remove(path);
        removed.map(drop).ok_or(ErrorKind::NotFound.into())
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        let content = hold(&self.files).remove(from).ok_or(ErrorKind::NotFound)?;
        // Closing its scratch file is a call to the other `Io`, which no lock may be held across.
        let _replaced = hold(&self.files).insert(to.to_owned(), content);
        Ok(())
    }

    fn sync_directory(&self, _path: &Path) -> Result<()> {
        Ok(())
    }

    fn now(&self) -> SystemTime {
        self.outer.now()
    }

    fn utc_offset_seconds(&self, unix_seconds: i64) -> i64 {
        self.outer.utc_offset_seconds(unix_seconds)
    }

    fn fill_random(&self, buffer: &mut [u8]) {
        self.outer.fill_random(buffer);
    }

    fn sleep(&self, duration: Duration) {
        self.outer.sleep(duration);
    }
}

impl Content {
    /// How many of `count` bytes from `offset` lie in memory.
    fn in_memory(&self, offset: u64, count: usize) -> usize {
        self.memory_bytes.saturating_sub(offset).min(count as u64) as usize
    }

    fn rest(&self) -> Result<&dyn File> {
        if let Some(rest) = self.rest.get() {
            return Ok(&**rest);
        }
        let opened = self.outer.open_temporary()?;
        Ok(&**self.rest.get_or_init(|| opened))
    }
}

/// The engine never reads what it hasn't written, so a gap may hold anything.
impl File for Arc<Content> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        let count = self.length.load(Relaxed).saturating_sub(offset).min(buffer.len() as u64);
        let (near, far) =
            buffer[..count as usize].split_at_mut(self.in_memory(offset, count as usize));
        if !near.is_empty() {
            let start = hold(&self.start);
            let held = start.get(offset as usize..).unwrap_or_default();
            let length = held.len().min(near.len());
            near[..length].copy_from_slice(&held[..length]);
        }
        if !far.is_empty() {
            self.rest()?.read_at(far, offset.saturating_sub(self.memory_bytes))?;
        }
        Ok(count as usize)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> Result<()> {
        let (near, far) = bytes.split_at(self.in_memory(offset, bytes.len()));
        if !near.is_empty() {
            let (mut start, end) = (hold(&self.start), offset as usize + near.len());
            if let Some(missing) = end.checked_sub(start.len()) {
                start.try_reserve(missing).map_err(|_| ErrorKind::StorageFull)?;
                start.resize(end, 0);
            }
            start[offset as usize..end].copy_from_slice(near);
        }
        if !far.is_empty() {
            self.rest()?.write_at(far, offset.saturating_sub(self.memory_bytes))?;
        }
        self.length.fetch_max(offset + bytes.len() as u64, Relaxed);
        Ok(())
    }

    fn sync(&self) -> Result<()> {
        Ok(())
    }

    fn truncate(&self, length: u64) -> Result<()> {
        hold(&self.start).truncate(usize::try_from(length).unwrap_or(usize::MAX));
        self.length.store(length, Relaxed);
        Ok(())
    }

    fn length(&self) -> Result<u64> {
        Ok(self.length.load(Relaxed))
    }

    fn try_lock(&self, _range: Range<u64>, _lock: Lock) -> Result<bool> {
        Ok(true)
    }
}
