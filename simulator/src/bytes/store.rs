//! A scratch file for the blocks of large simulated files.
//!
//! It keeps each content once. So a page that is copied back from a journal, or written again by a
//! second run of the same work, takes no more room. Nothing is freed before the store is dropped.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use xxhash_rust::xxh3::xxh3_64;

pub(super) const BLOCK_BYTES: usize = 4096;

/// New blocks are written out this many at a time.
const BATCH_BLOCKS: usize = 256;

pub(super) type Block = [u8; BLOCK_BYTES];

/// A block of one store.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(4))]
pub(crate) struct StoredBlock {
    place: u32,
    pub(super) hash: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Store(Mutex<Blocks>);

#[derive(Debug, Default)]
struct Blocks {
    file: Option<File>,
    /// By the halves of their hashes, which pack tighter than a whole one.
    places: HashMap<[u32; 2], u32>,
    /// The blocks before these are in the file.
    newest: Vec<u8>,
    written: usize,
    failure: Option<String>,
}

impl Store {
    /// The one for a process's simulations.
    pub fn shared() -> Arc<Self> {
        static SHARED: LazyLock<Arc<Store>> = LazyLock::new(Arc::default);
        SHARED.clone()
    }

    /// Makes its file now, for a process that soon can't. A failure shows when the file is needed.
    pub fn open(&self) {
        let _ = self.blocks().file();
    }

    /// Why its file couldn't be written or read. Nothing that was read since can be trusted.
    pub fn check(&self) -> Result<(), String> {
        self.blocks().failure.clone().map_or(Ok(()), Err)
    }

    pub(super) fn put(&self, block: &Block) -> StoredBlock {
        let (hash, mut blocks) = (xxh3_64(block), self.blocks());
        let next = (blocks.written + blocks.newest.len() / BLOCK_BYTES) as u32;
        let place = *blocks.places.entry([hash as u32, (hash >> 32) as u32]).or_insert(next);
        if place == next {
            blocks.newest.extend_from_slice(block);
            if blocks.newest.len() == BATCH_BLOCKS * BLOCK_BYTES {
                blocks.write_out();
            }
        }
        StoredBlock { place, hash }
    }

    /// Fills the buffer from that offset of the block on.
    pub(super) fn read(&self, block: StoredBlock, buffer: &mut [u8], offset: usize) {
        let (place, mut blocks) = (block.place as usize, self.blocks());
        match place.checked_sub(blocks.written) {
            Some(new) => {
                buffer.copy_from_slice(&blocks.newest[new * BLOCK_BYTES + offset..][..buffer.len()])
            }
            None => {
                let offset = (place * BLOCK_BYTES + offset) as u64;
                let read = blocks.file().and_then(|file| file.read_exact_at(buffer, offset));
                blocks.note(read);
            }
        }
    }

    fn blocks(&self) -> MutexGuard<'_, Blocks> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Blocks {
    fn file(&mut self) -> io::Result<&File> {
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        Ok(self.file.insert(file))
    }

    fn write_out(&mut self) {
        let (mut newest, offset) = (std::mem::take(&mut self.newest), self.written * BLOCK_BYTES);
        let written = self.file().and_then(|file| file.write_all_at(&newest, offset as u64));
        self.note(written);
        newest.clear();
        (self.newest, self.written) = (newest, self.written + BATCH_BLOCKS);
    }

    fn note(&mut self, result: io::Result<()>) {
        if let Err(cause) = result {
            self.failure.get_or_insert_with(|| {
                format!(
                    "can't use a scratch file in {}: {cause}. Let TMPDIR name a folder with more room",
                    std::env::temp_dir().display()
                )
            });
        }
    }
}
