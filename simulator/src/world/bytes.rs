//! The bytes of a file, in blocks that its copies share.
//!
//! A run holds each file several times: as written, as durable, and in the copies that audits and
//! replicas read. Large pages are mostly zeros, too. So a block is copied only when it changes, and
//! one that has held nothing but zeros takes no memory. The list of blocks is shared too, in
//! extents, so that copying or hashing a large file costs little more than what has changed in it.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use xxhash_rust::xxh3::Xxh3Default;

const BLOCK_BYTES: usize = 2048;
const EXTENT_BLOCKS: usize = 64;
static ZEROS: Block = [0; BLOCK_BYTES];

type Block = [u8; BLOCK_BYTES];

/// It has a place for each block up to the last that was written.
#[derive(Clone, Debug, Default)]
struct Extent {
    blocks: Vec<Option<Rc<Block>>>,
    hash: Cell<Option<u128>>,
}

impl Extent {
    fn hash(&self) -> u128 {
        let hash = self.hash.get().unwrap_or_else(|| {
            let mut hasher = Xxh3Default::new();
            for (place, block) in self.blocks.iter().enumerate() {
                if let Some(block) = block.as_deref().filter(|it| **it != ZEROS) {
                    hasher.update(&[place as u8]);
                    hasher.update(block);
                }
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
    pub fn len(&self) -> usize {
        self.length
    }

    /// Reads until `buffer` is full or the bytes end, and returns how many were read.
    pub fn read(&self, buffer: &mut [u8], offset: usize) -> usize {
        let mut done = 0;
        for (index, part) in pieces(offset..self.length.min(offset.saturating_add(buffer.len()))) {
            let piece = &self.block(index)[part];
            buffer[done..][..piece.len()].copy_from_slice(piece);
            done += piece.len();
        }
        done
    }

    /// A gap before `offset` is filled with zeros.
    pub fn write(&mut self, mut bytes: &[u8], offset: usize) {
        self.resize(self.length.max(offset + bytes.len()));
        for (index, part) in pieces(offset..offset + bytes.len()) {
            let (piece, rest) = bytes.split_at(part.len());
            self.write_piece(index, part, piece);
            bytes = rest;
        }
    }

    /// Takes over a range that both have.
    pub fn copy_from(&mut self, other: &Self, range: Range<usize>) {
        for (index, part) in pieces(range) {
            if part.len() == BLOCK_BYTES {
                *self.slot_mut(index) = other.slot(index).cloned();
            } else {
                self.write_piece(index, part.clone(), &other.block(index)[part]);
            }
        }
    }

    pub fn resize(&mut self, length: usize) {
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

    fn slot(&self, index: usize) -> Option<&Rc<Block>> {
        self.extents[index / EXTENT_BLOCKS].blocks.get(index % EXTENT_BLOCKS)?.as_ref()
    }

    fn slot_mut(&mut self, index: usize) -> &mut Option<Rc<Block>> {
        let (extent, place) =
            (Rc::make_mut(&mut self.extents[index / EXTENT_BLOCKS]), index % EXTENT_BLOCKS);
        extent.hash.set(None);
        extent.blocks.resize(extent.blocks.len().max(place + 1), None);
        &mut extent.blocks[place]
    }

    fn block(&self, index: usize) -> &Block {
        self.slot(index).map_or(&ZEROS, |block| block)
    }

    fn write_piece(&mut self, index: usize, part: Range<usize>, piece: &[u8]) {
        if self.block(index)[part.clone()] != *piece {
            let block = self.slot_mut(index).get_or_insert_with(|| Rc::new([0; BLOCK_BYTES]));
            Rc::make_mut(block)[part].copy_from_slice(piece);
        }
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
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn bytes_behave_as_a_vector_and_leave_their_copies_alone(
            edits in prop::collection::vec((0..3u8, 0..9000usize, 0..5000usize, 0..3u8), 1..12),
            base in prop::sample::select(vec![0, EXTENT_BLOCKS * BLOCK_BYTES - 4000]),
        ) {
            let (mut bytes, mut model) = (Bytes::default(), Vec::new());
            let mut copies = vec![(bytes.clone(), model.clone())];
            for (kind, offset, length, filling) in edits {
                let (offset, end) = (base + offset, base + offset + length);
                if kind == 0 {
                    bytes.resize(offset);
                    model.resize(offset, 0);
                } else if kind == 1 {
                    bytes.write(&vec![filling; length], offset);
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
                prop_assert_eq!(bytes.to_vec(), model);
            }
        }
    }
}
