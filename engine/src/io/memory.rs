//! Files that live in memory.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{ErrorKind, Result};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use super::{Access, File, Io, Lock, OsIo};

/// A private file system in memory, with the real clock and randomness.
#[derive(Default)]
pub struct MemoryIo {
    files: Mutex<BTreeMap<PathBuf, Arc<Mutex<Content>>>>,
    /// Where temporary files go instead.
    temporary_files: Option<Arc<dyn Io>>,
}

impl MemoryIo {
    pub(crate) fn with_temporary_files_of(io: Arc<dyn Io>) -> Self {
        Self { temporary_files: Some(io), ..Self::default() }
    }
}

impl fmt::Debug for MemoryIo {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("MemoryIo").finish_non_exhaustive()
    }
}

#[derive(Default)]
struct Content {
    bytes: Vec<u8>,
    locks: Vec<HeldLock>,
    handle_count: u64,
}

#[derive(Clone)]
struct HeldLock {
    handle: u64,
    range: Range<u64>,
    lock: Lock,
}

struct MemoryFile {
    content: Arc<Mutex<Content>>,
    handle: u64,
    writable: bool,
}

fn hold<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Io for MemoryIo {
    fn open(&self, path: &Path, access: Access) -> Result<Box<dyn File>> {
        let mut files = hold(&self.files);
        let content = match access {
            Access::Create => files.entry(path.to_owned()).or_default(),
            Access::Read | Access::Write => files.get(path).ok_or(ErrorKind::NotFound)?,
        };
        Ok(MemoryFile::open(content.clone(), access != Access::Read))
    }

    fn open_temporary(&self) -> Result<Box<dyn File>> {
        match &self.temporary_files {
            Some(io) => io.open_temporary(),
            None => Ok(MemoryFile::open(Arc::default(), true)),
        }
    }

    fn remove(&self, path: &Path) -> Result<()> {
        hold(&self.files).remove(path).map(drop).ok_or(ErrorKind::NotFound.into())
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        let mut files = hold(&self.files);
        let content = files.remove(from).ok_or(ErrorKind::NotFound)?;
        files.insert(to.to_owned(), content);
        Ok(())
    }

    fn sync_directory(&self, _path: &Path) -> Result<()> {
        Ok(())
    }

    fn now(&self) -> SystemTime {
        OsIo.now()
    }

    fn utc_offset_seconds(&self, unix_seconds: i64) -> i64 {
        OsIo.utc_offset_seconds(unix_seconds)
    }

    fn fill_random(&self, buffer: &mut [u8]) {
        OsIo.fill_random(buffer);
    }

    fn sleep(&self, duration: Duration) {
        OsIo.sleep(duration);
    }
}

impl MemoryFile {
    fn open(content: Arc<Mutex<Content>>, writable: bool) -> Box<dyn File> {
        let handle = {
            let mut content = hold(&content);
            content.handle_count += 1;
            content.handle_count
        };
        Box::new(Self { content, handle, writable })
    }

    /// The content, at least `length` bytes long, for changing.
    fn grown_to(&self, length: u64) -> Result<MutexGuard<'_, Content>> {
        if !self.writable {
            return Err(ErrorKind::PermissionDenied.into());
        }
        let length = usize::try_from(length).map_err(|_| ErrorKind::StorageFull)?;
        let mut content = hold(&self.content);
        if let Some(missing) = length.checked_sub(content.bytes.len()) {
            content.bytes.try_reserve(missing).map_err(|_| ErrorKind::StorageFull)?;
            content.bytes.resize(length, 0);
        }
        Ok(content)
    }
}

impl File for MemoryFile {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        let content = hold(&self.content);
        let rest = &content.bytes[offset.min(content.bytes.len() as u64) as usize..];
        let count = rest.len().min(buffer.len());
        buffer[..count].copy_from_slice(&rest[..count]);
        Ok(count)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> Result<()> {
        let mut content = self.grown_to(offset.saturating_add(bytes.len() as u64))?;
        content.bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn sync(&self) -> Result<()> {
        Ok(())
    }

    fn truncate(&self, length: u64) -> Result<()> {
        self.grown_to(length)?.bytes.truncate(length as usize);
        Ok(())
    }

    fn length(&self) -> Result<u64> {
        Ok(hold(&self.content).bytes.len() as u64)
    }

    fn try_lock(&self, range: Range<u64>, lock: Lock) -> Result<bool> {
        let locks = &mut hold(&self.content).locks;
        let overlaps =
            |held: &HeldLock| held.range.start < range.end && range.start < held.range.end;
        let in_the_way = |held: &HeldLock| {
            held.handle != self.handle
                && overlaps(held)
                && [held.lock, lock].contains(&Lock::Exclusive)
        };
        if lock != Lock::Unlocked && locks.iter().any(in_the_way) {
            return Ok(false);
        }
        let replaced: Vec<_> =
            locks.extract_if(.., |held| held.handle == self.handle && overlaps(held)).collect();
        for held in replaced {
            let remainders = [held.range.start..range.start, range.end..held.range.end];
            let remainders = remainders.into_iter().filter(|range| !range.is_empty());
            locks.extend(remainders.map(|range| HeldLock { range, ..held }));
        }
        if lock != Lock::Unlocked {
            locks.push(HeldLock { handle: self.handle, range, lock });
        }
        Ok(true)
    }
}

impl Drop for MemoryFile {
    fn drop(&mut self) {
        hold(&self.content).locks.retain(|held| held.handle != self.handle);
    }
}
