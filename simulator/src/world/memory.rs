//! The memory that stands behind a mapped file.
//!
//! It is kept apart from the file's bytes on the disk. Nothing ever syncs it, so a crash leaves it
//! as it last was: after power loss it may tell of writes that were lost.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Weak};

/// A stretch of a file that all who map it share. It stays valid until it is dropped.
#[derive(Clone, Debug)]
pub struct Region(Arc<[AtomicU32]>);

impl Region {
    /// Its size, which is that of a page of SQLite's `-shm` file.
    pub const BYTES: usize = 32 << 10;

    fn new() -> Self {
        Self(Arc::new([const { AtomicU32::new(0) }; Self::BYTES / 4]))
    }

    /// Its content, in the machine's byte order.
    pub fn words(&self) -> &[AtomicU32] {
        &self.0
    }
}

/// The regions of one file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Memory {
    /// Those that a truncation has cut off stay, as they may still be mapped.
    regions: Vec<Region>,
    /// How many of them are part of the file.
    count: usize,
}

impl Memory {
    pub fn len(&self) -> usize {
        self.count * Region::BYTES
    }

    pub fn map(&mut self, index: usize, grow: bool, all: &mut Mappings) -> Option<Region> {
        if grow {
            self.count = self.count.max(index + 1);
            self.regions.resize_with(self.regions.len().max(self.count), Region::new);
        }
        self.regions[..self.count].get(index).cloned().inspect(|region| all.add(region))
    }

    /// Empties the regions that don't lie wholly within the length.
    pub fn truncate(&mut self, length: usize) {
        self.count = self.count.min(length / Region::BYTES);
        let words = self.regions[self.count..].iter().flat_map(Region::words);
        words.for_each(|word| word.store(0, Relaxed));
    }
}

/// Every region that has been mapped, so that what a dead process writes there can be undone.
#[derive(Default)]
pub(crate) struct Mappings {
    regions: Vec<Weak<[AtomicU32]>>,
    saved: Vec<(Region, Vec<u32>)>,
}

impl Mappings {
    fn add(&mut self, Region(words): &Region) {
        let new = Arc::downgrade(words);
        self.regions.retain(|it| it.strong_count() > 0 && !it.ptr_eq(&new));
        self.regions.push(new);
    }

    pub fn save(&mut self) {
        let copy = |region: Region| {
            let words = region.words().iter().map(|word| word.load(Relaxed)).collect();
            (region, words)
        };
        self.saved = self.regions.iter().filter_map(Weak::upgrade).map(Region).map(copy).collect();
    }

    pub fn restore(&mut self) {
        for (region, words) in self.saved.drain(..) {
            region.words().iter().zip(words).for_each(|(word, old)| word.store(old, Relaxed));
        }
    }
}
