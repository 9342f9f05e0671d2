//! A disk that can fail and lose power, with a clock that stands in 1970.

use std::collections::BTreeMap;
use std::io::{Error, ErrorKind, Result};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use shakedown_engine::io::{Access, File, Io, Lock, OsIo};
use shakedown_engine::{Database, OpenOptions};

#[derive(Default)]
pub struct Disk {
    files: Mutex<BTreeMap<PathBuf, Arc<Mutex<Content>>>>,
    faults: Arc<Faults>,
}

#[derive(Default)]
struct Faults {
    changes: AtomicUsize,
    reads: AtomicUsize,
    /// The count of writes and syncs from which all fail, or 0.
    dies_at: AtomicUsize,
    fails_next_sync: AtomicBool,
}

#[derive(Clone, Default)]
struct Content {
    written: Vec<u8>,
    durable: Vec<u8>,
    /// What the next sync will write. One that fails forgets it, as Linux does.
    dirty: Vec<Range<usize>>,
}

struct Handle(Arc<Mutex<Content>>, Arc<Faults>);

impl Disk {
    pub fn options(self: &Arc<Self>) -> OpenOptions {
        OpenOptions::new().io(self.clone())
    }

    pub fn database(self: &Arc<Self>) -> shakedown_engine::Result<Database> {
        self.options().open("test.db")
    }

    /// Lets that many more writes and syncs succeed.
    pub fn die_after(&self, count: usize) {
        self.faults.dies_at.store(self.faults.changes.load(SeqCst) + count + 1, SeqCst);
    }

    pub fn read_count(&self) -> usize {
        self.faults.reads.load(SeqCst)
    }

    pub fn fail_next_sync(&self) {
        self.faults.fails_next_sync.store(true, SeqCst);
    }

    /// Writes what would be read now to real files.
    pub fn copy_to(&self, folder: &Path) {
        for (path, content) in self.files.lock().unwrap().iter() {
            std::fs::write(folder.join(path), &content.lock().unwrap().written).unwrap();
        }
    }

    /// The disk as the next process would find it.
    pub fn after_crash(&self, loses_power: bool) -> Arc<Self> {
        let survive = |(path, content): (&PathBuf, &Arc<Mutex<Content>>)| {
            let mut content = content.lock().unwrap().clone();
            if loses_power {
                (content.written, content.dirty) = (content.durable.clone(), Vec::new());
            }
            (path.clone(), Arc::new(Mutex::new(content)))
        };
        let files = Mutex::new(self.files.lock().unwrap().iter().map(survive).collect());
        Arc::new(Self { files, faults: Arc::default() })
    }
}

impl Faults {
    fn count_change(&self) -> Result<()> {
        let count = self.changes.fetch_add(1, SeqCst) + 1;
        let is_dead = (1..=count).contains(&self.dies_at.load(SeqCst));
        if is_dead { Err(Error::other("the process is dead")) } else { Ok(()) }
    }
}

impl Io for Disk {
    fn open(&self, path: &Path, access: Access) -> Result<Box<dyn File>> {
        let mut files = self.files.lock().unwrap();
        if access != Access::Create && !files.contains_key(path) {
            return Err(ErrorKind::NotFound.into());
        }
        Ok(Box::new(Handle(files.entry(path.into()).or_default().clone(), self.faults.clone())))
    }

    fn open_temporary(&self) -> Result<Box<dyn File>> {
        Ok(Box::new(Handle(Arc::default(), Arc::default())))
    }

    fn remove(&self, path: &Path) -> Result<()> {
        self.faults.count_change()?;
        self.files.lock().unwrap().remove(path).map(drop).ok_or(ErrorKind::NotFound.into())
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        self.faults.count_change()?;
        let mut files = self.files.lock().unwrap();
        let content = files.remove(from).ok_or(ErrorKind::NotFound)?;
        files.insert(to.into(), content);
        Ok(())
    }

    fn sync_directory(&self, _: &Path) -> Result<()> {
        self.faults.count_change()
    }

    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH
    }

    fn fill_random(&self, buffer: &mut [u8]) {
        OsIo.fill_random(buffer);
    }

    fn sleep(&self, _: Duration) {}
}

impl File for Handle {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        self.1.reads.fetch_add(1, SeqCst);
        let content = self.0.lock().unwrap();
        std::io::Read::read(&mut content.written.get(offset as usize..).unwrap_or_default(), buffer)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> Result<()> {
        self.1.count_change()?;
        let Content { written, dirty, .. } = &mut *self.0.lock().unwrap();
        let range = offset as usize..offset as usize + bytes.len();
        written.resize(written.len().max(range.end), 0);
        written[range.clone()].copy_from_slice(bytes);
        dirty.push(range);
        Ok(())
    }

    fn sync(&self) -> Result<()> {
        self.1.count_change()?;
        let Content { written, durable, dirty } = &mut *self.0.lock().unwrap();
        let dirty = std::mem::take(dirty);
        if self.1.fails_next_sync.swap(false, SeqCst) {
            return Err(Error::other("the sync failed"));
        }
        durable.resize(written.len(), 0);
        for range in dirty {
            let range = range.start.min(written.len())..range.end.min(written.len());
            durable[range.clone()].copy_from_slice(&written[range]);
        }
        Ok(())
    }

    fn truncate(&self, length: u64) -> Result<()> {
        self.1.count_change()?;
        self.0.lock().unwrap().written.resize(length as usize, 0);
        Ok(())
    }

    fn length(&self) -> Result<u64> {
        Ok(self.0.lock().unwrap().written.len() as u64)
    }

    fn try_lock(&self, _: Range<u64>, _: Lock) -> Result<bool> {
        Ok(true)
    }
}
