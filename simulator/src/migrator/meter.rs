//! Measures what a migration asks of its machine, and of the database's other users.
//!
//! Work is counted in bytes that are read or written, as time on the simulated disk means nothing.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::case::{Call, FileRole};
use crate::lock_bytes::{PENDING, RESERVED, SHARED, WAL_WRITE};
use crate::run::DATABASE_PATH;
use crate::world::{Change, Files, Handle, Lock, Locks, Tap};

/// No open file has this handle.
const RIVAL: Handle = Handle::MAX;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Cost {
    pub read_bytes: u64,
    pub written_bytes: u64,
    /// The parts of that for journals and WALs, and for temporary files.
    pub logged_bytes: u64,
    pub temporary_bytes: u64,
    /// The size of the files, before and after.
    pub size_bytes: [u64; 2],
    /// The most that all files took beyond their size before, and the most that temporary ones took.
    pub peak_extra_bytes: u64,
    pub peak_temporary_bytes: u64,
    /// The work during which no other connection could write, and that during which none could read.
    pub writers_out_bytes: u64,
    pub readers_out_bytes: u64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum File {
    Named(String),
    Temporary(Handle),
}

#[derive(Default)]
pub(super) struct Meter {
    cost: Cost,
    open: HashMap<Handle, File>,
    sizes: HashMap<File, u64>,
    /// On the database, and on its WAL's index.
    locks: [Locks; 2],
}

impl Meter {
    pub fn new(files: &Files) -> Self {
        let size = |(name, bytes): (&String, &crate::bytes::Bytes)| {
            (File::Named(name.clone()), bytes.len() as u64)
        };
        let mut meter = Self { sizes: files.iter().map(size).collect(), ..Self::default() };
        meter.cost.size_bytes[0] = meter.sizes.values().sum();
        meter
    }

    pub fn finish(mut self) -> Cost {
        self.cost.size_bytes[1] = self.sizes.values().sum();
        self.cost
    }

    fn work(&mut self, bytes: u64) {
        let [database, index] = &self.locks;
        let is_taken = |range| database.conflicts(RIVAL, &range, Lock::Shared);
        let excludes_readers = is_taken(PENDING) || is_taken(SHARED);
        let excludes_writers = excludes_readers
            || is_taken(RESERVED)
            || index.conflicts(RIVAL, &WAL_WRITE, Lock::Exclusive);
        self.cost.readers_out_bytes += bytes * u64::from(excludes_readers);
        self.cost.writers_out_bytes += bytes * u64::from(excludes_writers);
    }

    fn resize(&mut self, handle: Handle, size: impl FnOnce(u64) -> u64) {
        let Some(file) = self.open.get(&handle) else { return };
        let known = self.sizes.entry(file.clone()).or_default();
        if std::mem::replace(known, size(*known)) >= *known {
            return;
        }
        let temporary = self.sizes.iter().filter(|it| matches!(it.0, File::Temporary(_)));
        let (cost, all) = (&mut self.cost, self.sizes.values().sum::<u64>());
        cost.peak_extra_bytes = cost.peak_extra_bytes.max(all.saturating_sub(cost.size_bytes[0]));
        cost.peak_temporary_bytes = cost.peak_temporary_bytes.max(temporary.map(|it| it.1).sum());
    }

    fn locks_of(&mut self, handle: Handle) -> Option<&mut Locks> {
        let File::Named(name) = self.open.get(&handle)? else { return None };
        let place = ["", "-shm"].iter().position(|it| name.strip_prefix(DATABASE_PATH) == Some(it));
        self.locks.get_mut(place?)
    }
}

impl Tap for Meter {
    fn note(&mut self, change: Change) {
        match change {
            Change::Call(request) if request.call == Call::Read => {
                self.cost.read_bytes += request.length;
                self.work(request.length);
            }
            Change::Call(request) if request.call == Call::Write => {
                let is_log = matches!(request.file, FileRole::Wal | FileRole::Journal);
                self.cost.written_bytes += request.length;
                self.cost.logged_bytes += request.length * u64::from(is_log);
                self.work(request.length);
            }
            Change::Open(handle, name) => {
                let file = name.map_or(File::Temporary(handle), |it| File::Named(it.to_owned()));
                self.open.insert(handle, file);
            }
            Change::Close(handle) => {
                self.locks.iter_mut().for_each(|locks| locks.release_all(handle));
                self.open.remove(&handle);
                self.sizes.remove(&File::Temporary(handle));
            }
            Change::Write(handle, offset, bytes) => {
                let is_temporary = matches!(self.open.get(&handle), Some(File::Temporary(_)));
                self.cost.temporary_bytes += bytes.len() as u64 * u64::from(is_temporary);
                self.resize(handle, |size| size.max((offset + bytes.len()) as u64));
            }
            Change::Resize(handle, length) => self.resize(handle, |_| length as u64),
            Change::Lock(handle, range, lock) => {
                self.locks_of(handle).map(|locks| locks.try_set(handle, range.clone(), lock));
            }
            Change::Remove(name) => drop(self.sizes.remove(&File::Named(name.to_owned()))),
            Change::Rename(from, to) => {
                let [from, to] = [from, to].map(|name| File::Named(name.to_owned()));
                let size = self.sizes.remove(&from).unwrap_or(0);
                self.sizes.insert(to.clone(), size);
                self.open.values_mut().filter(|it| **it == from).for_each(|it| *it = to.clone());
            }
            Change::Call(_) | Change::Sync(_) | Change::DropUnsynced(_) | Change::SyncNames => {}
        }
    }
}
