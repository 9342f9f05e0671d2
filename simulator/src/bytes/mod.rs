//! The bytes of a file, in blocks that its copies share.
//!
//! A run holds each file several times: as written, as durable, and in the copies that audits and
//! replicas read. Large pages are mostly zeros, too. So a block is copied only when it changes, and
//! one that has held nothing but zeros takes no memory. The list of blocks is shared too, in
//! extents, so that copying or hashing a large file costs little more than what has changed in it.
//!
//! Bytes that have a [`Store`] keep only their start in memory, and the rest of their blocks there.

mod store;

use std::cell::Cell;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

pub(crate) use store::Store;
use store::{BLOCK_BYTES, Block, StoredBlock};

const EXTENT_BLOCKS: usize = 32;
const EXTENT_BYTES: usize = EXTENT_BLOCKS * BLOCK_BYTES;

/// This much of each file stays in memory.
pub(crate) const HELD_BYTES: usize = 4 << 20;

static ZEROS: Block = [0; BLOCK_BYTES];
static HASH_OF_ZEROS: LazyLock<u64> = LazyLock::new(|| xxh3_64(&ZEROS));

#[derive(Clone, Debug, Default)]
enum Slot {
    #[default]
    Zeros,
    Held(Rc<Block>),
    Stored(StoredBlock),
}

impl Slot {
    fn hash(&self) -> u64 {
        match self {
            Self::Zeros => *HASH_OF_ZEROS,
            Self::Held(block) => xxh3_64(&**block),
            Self::Stored(block) => block.hash,
        }
    }
}

/// It has a place for each block up to the last that was written.
#[derive(Clone, Debug, Default)]
struct Extent {
    blocks: Vec<Slot>,
    hash: Cell<Option<u128>>,
}

impl Extent {
    fn hash(&self) -> u128 {
        let hash = self.hash.get().unwrap_or_else(|| {
            let mut hasher = Xxh3Default::new();
            let hashes = self.blocks.iter().map(Slot::hash).enumerate();
            for (place, hash) in hashes.filter(|it| it.1 != *HASH_OF_ZEROS) {
                hasher.update(&[place as u8]);
                hasher.update(&hash.to_le_bytes());
            }
            hasher.digest128()
        });
        self.hash.set(Some(hash));
        hash
    }
}

/// Past `length`, the last block holds zeros.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bytes {
    extents: Vec<Rc<Extent>>,
    length: usize,
    store: Option<Arc<Store>>,
}

/// Bytes for one offset of a file, in a form that threads can share.
#[derive(Debug)]
pub(crate) enum Payload {
    Held(Vec<u8>),
    /// Its length, and the blocks of the file that it touches, with zeros around it.
    Stored(usize, Box<[StoredBlock]>),
}

impl Payload {
    pub fn stored(store: &Store, mut bytes: &[u8], offset: usize) -> Self {
        let length = bytes.len();
        let put = |(_, part): (usize, Range<usize>)| {
            let (piece, mut block) = (bytes.split_off(..part.len()).unwrap_or_default(), ZEROS);
            block[part].copy_from_slice(piece);
            store.put(&block)
        };
        Self::Stored(length, pieces(offset..offset + length).map(put).collect())
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Held(bytes) => bytes.len(),
            Self::Stored(length, _) => *length,
        }
    }
}

/// The blocks that a range touches, each with the part of it that lies in the range.
fn pieces(range: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
    let end = if range.is_empty() { 0 } else { range.end.div_ceil(BLOCK_BYTES) };
    (range.start / BLOCK_BYTES..end).map(move |index| {
        let start = index * BLOCK_BYTES;
        (index, range.start.saturating_sub(start)..BLOCK_BYTES.min(range.end - start))
    })
}

impl Bytes {
    /// Empty. All bytes that it takes ranges or payloads from must have that store, or none.
    pub fn in_store(store: Option<Arc<Store>>) -> Self {
        Self { store, ..Self::default() }
    }

    pub fn read_from(mut source: impl Read, store: Arc<Store>) -> io::Result<Self> {
        let (mut bytes, mut chunk) = (Self::in_store(Some(store.clone())), Vec::new());
        while source.by_ref().take(8 * EXTENT_BYTES as u64).read_to_end(&mut chunk)? > 0 {
            bytes.write(&chunk, bytes.length);
            store.check().map_err(io::Error::other)?;
            chunk.clear();
        }
        Ok(bytes)
    }

    pub fn write_to(&self, out: &mut impl Write) -> io::Result<()> {
        let mut chunk = vec![0; self.length.min(EXTENT_BYTES)];
        (0..self.length).step_by(EXTENT_BYTES).try_for_each(|offset| {
            let count = self.read(&mut chunk, offset);
            out.write_all(&chunk[..count])
        })
    }

    pub fn len(&self) -> usize {
        self.length
    }

    pub fn store(&self) -> Option<&Arc<Store>> {
        self.store.as_ref()
    }

    /// Reads until `buffer` is full or the bytes end, and returns how many were read.
    pub fn read(&self, buffer: &mut [u8], offset: usize) -> usize {
        let mut done = 0;
        for (index, part) in pieces(offset..self.length.min(offset.saturating_add(buffer.len()))) {
            self.read_slot(self.slot(index), &mut buffer[done..][..part.len()], part.start);
            done += part.len();
        }
        done
    }

    /// A gap before `offset` is filled with zeros.
    pub fn write(&mut self, mut bytes: &[u8], offset: usize) {
        self.resize(self.length.max(offset + bytes.len()));
        for (index, part) in pieces(offset..offset + bytes.len()) {
            let (piece, rest) = bytes.split_at(part.len());
            match (&self.store, <&Block>::try_from(piece)) {
                (Some(store), Ok(block)) if index >= HELD_BYTES / BLOCK_BYTES => {
                    self.set_stored(index, store.put(block));
                }
                _ => {
                    // The last block is likely to be written again.
                    let is_filled = (index + 1) * BLOCK_BYTES <= self.length;
                    self.write_piece(index, part, piece);
                    if is_filled && self.store.is_some() && index >= HELD_BYTES / BLOCK_BYTES {
                        self.put_away(index);
                    }
                }
            }
            bytes = rest;
        }
    }

    pub fn write_payload(&mut self, payload: &Payload, offset: usize) {
        let (length, blocks) = match payload {
            Payload::Held(bytes) => return self.write(bytes, offset),
            Payload::Stored(length, blocks) => (length, blocks),
        };
        for ((index, part), &block) in pieces(offset..offset + length).zip(blocks) {
            if part.len() == BLOCK_BYTES {
                self.resize(self.length.max((index + 1) * BLOCK_BYTES));
                self.set_stored(index, block);
            } else {
                let mut piece = ZEROS;
                self.read_slot(&Slot::Stored(block), &mut piece[part.clone()], part.start);
                self.write(&piece[part.clone()], index * BLOCK_BYTES + part.start);
            }
        }
    }

    /// All of them, for offset 0.
    pub fn to_payload(&self) -> Payload {
        let Some(store) = self.store.as_ref().filter(|_| self.length > HELD_BYTES) else {
            return Payload::Held(self.to_vec());
        };
        let stored = |index| match self.slot(index) {
            Slot::Zeros => store.put(&ZEROS),
            Slot::Held(block) => store.put(block),
            Slot::Stored(block) => *block,
        };
        Payload::Stored(self.length, (0..self.length.div_ceil(BLOCK_BYTES)).map(stored).collect())
    }

    /// Takes over a range that both have.
    pub fn copy_from(&mut self, other: &Self, range: Range<usize>) {
        for (index, part) in pieces(range) {
            let theirs = other.slot(index);
            if matches!((self.slot(index), theirs), (Slot::Stored(one), Slot::Stored(other)) if one.hash == other.hash)
            {
                continue;
            }
            if part.len() < BLOCK_BYTES {
                let mut block = ZEROS;
                other.read_slot(theirs, &mut block, 0);
                self.write_piece(index, part.clone(), &block[part]);
                // Mostly the rest of the block is the same, and then it needn't be held twice.
                if !matches!(self.slot(index), Slot::Held(own) if **own == block) {
                    continue;
                }
            }
            *self.slot_mut(index) = theirs.clone();
        }
    }

    /// The blocks that differ, as far as both reach. It reads none that they share.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Range<usize>> + 'a {
        let extents = self.extents.iter().zip(&other.extents).enumerate();
        let unlike = extents.filter(|(_, (one, other))| one.hash() != other.hash());
        let blocks = unlike.flat_map(|(at, _)| at * EXTENT_BLOCKS..(at + 1) * EXTENT_BLOCKS);
        blocks
            .filter(|&index| self.slot(index).hash() != other.slot(index).hash())
            .map(|index| index * BLOCK_BYTES..(index + 1) * BLOCK_BYTES)
    }

    pub fn resize(&mut self, length: usize) {
        if length == self.length {
            return;
        }
        let cut = length..self.length.min(length.next_multiple_of(BLOCK_BYTES));
        for (index, part) in pieces(cut) {
            self.write_piece(index, part.clone(), &ZEROS[part]);
        }
        let blocks = length.div_ceil(BLOCK_BYTES);
        self.extents.resize_with(blocks.div_ceil(EXTENT_BLOCKS), Rc::default);
        let kept = blocks.saturating_sub(1) % EXTENT_BLOCKS + 1;
        if let Some(last) = self.extents.last_mut().filter(|it| it.blocks.len() > kept) {
            let last = Rc::make_mut(last);
            last.blocks.truncate(kept);
            last.hash.set(None);
        }
        self.length = length;
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.length];
        self.read(&mut bytes, 0);
        bytes
    }

    /// Equal for equal bytes.
    pub fn hash(&self) -> u128 {
        let mut hasher = Xxh3Default::new();
        hasher.update(&self.length.to_le_bytes());
        self.extents.iter().for_each(|extent| hasher.update(&extent.hash().to_le_bytes()));
        hasher.digest128()
    }

    fn slot(&self, index: usize) -> &Slot {
        let extent = &self.extents[index / EXTENT_BLOCKS];
        extent.blocks.get(index % EXTENT_BLOCKS).unwrap_or(&Slot::Zeros)
    }

    fn slot_mut(&mut self, index: usize) -> &mut Slot {
        let (extent, place) =
            (Rc::make_mut(&mut self.extents[index / EXTENT_BLOCKS]), index % EXTENT_BLOCKS);
        extent.hash.set(None);
        extent.blocks.resize(extent.blocks.len().max(place + 1), Slot::Zeros);
        &mut extent.blocks[place]
    }

    fn read_slot(&self, slot: &Slot, buffer: &mut [u8], offset: usize) {
        match slot {
            Slot::Zeros => buffer.fill(0),
            Slot::Held(block) => buffer.copy_from_slice(&block[offset..][..buffer.len()]),
            Slot::Stored(block) => {
                let store = self.store.as_ref().expect("stored blocks come with their store");
                store.read(*block, buffer, offset);
            }
        }
    }

    /// An extent that doesn't change stays shared.
    fn set_stored(&mut self, index: usize, block: StoredBlock) {
        if !matches!(self.slot(index), Slot::Stored(old) if old.hash == block.hash) {
            *self.slot_mut(index) = Slot::Stored(block);
        }
    }

    fn put_away(&mut self, index: usize) {
        if let (Slot::Held(block), Some(store)) = (self.slot(index), &self.store) {
            self.set_stored(index, store.put(block));
        }
    }

    fn write_piece(&mut self, index: usize, part: Range<usize>, piece: &[u8]) {
        let mut block = match self.slot(index) {
            Slot::Zeros if ZEROS[part.clone()] == *piece => return,
            Slot::Held(block) if block[part.clone()] == *piece => return,
            Slot::Zeros => Rc::new(ZEROS),
            Slot::Held(_) => {
                let Slot::Held(block) = std::mem::take(self.slot_mut(index)) else { return };
                block
            }
            stored @ Slot::Stored(_) => {
                let mut block = ZEROS;
                self.read_slot(stored, &mut block, 0);
                Rc::new(block)
            }
        };
        Rc::make_mut(&mut block)[part].copy_from_slice(piece);
        *self.slot_mut(index) = Slot::Held(block);
    }
}

impl From<&[u8]> for Bytes {
    fn from(content: &[u8]) -> Self {
        let mut bytes = Self::default();
        bytes.write(content, 0);
        bytes
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 100, ..Default::default() })]

        #[test]
        fn bytes_behave_as_a_vector_and_leave_their_copies_alone(
            edits in prop::collection::vec((0..4u8, 0..15000usize, 0..9000usize, 0..3u8), 1..12),
            base in prop::sample::select(vec![0, EXTENT_BYTES - 6000, HELD_BYTES - 6000]),
        ) {
            let store = Arc::<Store>::default();
            let (mut bytes, mut model) = (Bytes::in_store(Some(store.clone())), Vec::new());
            let mut copies = vec![(bytes.clone(), model.clone())];
            for (kind, offset, length, filling) in edits {
                let (offset, end) = (base + offset, base + offset + length);
                if kind == 0 {
                    bytes.resize(offset);
                    model.resize(offset, 0);
                } else if kind < 3 {
                    let new = vec![filling; length.max(1)];
                    let end = offset + new.len();
                    let stored = Payload::stored(&store, &new, offset);
                    bytes.write_payload(&if kind == 1 { Payload::Held(new) } else { stored }, offset);
                    model.resize(model.len().max(end), 0);
                    model[offset..end].fill(filling);
                } else {
                    let (old_bytes, old_model) = &copies[copies.len() / 2];
                    let end = end.min(model.len()).min(old_model.len());
                    let range = offset.min(end)..end;
                    bytes.copy_from(old_bytes, range.clone());
                    model[range.clone()].copy_from_slice(&old_model[range]);
                }
                let mut buffer = vec![9; length];
                let count = bytes.read(&mut buffer, offset);
                prop_assert_eq!(&buffer[..count], &model[offset.min(model.len())..end.min(model.len())]);
                prop_assert_eq!(bytes.hash(), Bytes::from(&model[..]).hash());
                copies.push((bytes.clone(), model.clone()));
            }
            for (bytes, model) in copies {
                prop_assert!(bytes.to_vec() == model);
            }
        }
    }

    #[test]
    fn a_large_file_comes_back_from_its_store_and_tells_where_a_copy_differs() {
        let content = Vec::from_iter((0..2 * HELD_BYTES as u32 / 4).flat_map(u32::to_le_bytes));
        let bytes = Bytes::read_from(&content[..], Arc::default()).unwrap();
        let mut copy = Bytes::in_store(bytes.store().cloned());
        copy.write_payload(&bytes.to_payload(), 0);
        assert!(copy.to_vec() == content);
        copy.write(b"new", HELD_BYTES + 7);
        let differences = Vec::from_iter(copy.differences(&bytes).map(|it| it.start));
        assert_eq!(differences, [HELD_BYTES]);
    }
}
