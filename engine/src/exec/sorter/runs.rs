//! Sorted runs in a temporary file, and their merge.
//!
//! A run is its entries in a row, each as two varints, the lengths of its key and of its record,
//! and then those.

use std::cmp::{Ordering, Reverse};
use std::collections::binary_heap::{BinaryHeap, PeekMut};
use std::ops::Range;

use super::{BUFFER_BYTES, piece_of};
use crate::io::File;
use crate::storage::varint;
use crate::value::key;
use crate::{Error, Result};

/// How much is written at a time. Many runs are read in smaller blocks, to share one buffer's room.
const BLOCK_BYTES: usize = 128 << 10;
const SMALLEST_BLOCK_BYTES: usize = 4 << 10;

pub(super) struct Runs {
    file: Box<dyn File>,
    length: u64,
    /// The runs, until the merge begins.
    written: Vec<Range<u64>>,
    /// The least is at the entry that was returned last.
    merging: BinaryHeap<Reverse<Box<Reader>>>,
}

/// A place in one run.
struct Reader {
    /// The part of the run that isn't in the buffer yet.
    unread: Range<u64>,
    block_bytes: usize,
    buffer: Vec<u8>,
    /// The start of the key, which decides most comparisons.
    piece: u128,
    key: Range<usize>,
    record: Range<usize>,
}

impl Runs {
    pub(super) fn new(file: Box<dyn File>) -> Self {
        Self { file, length: 0, written: Vec::new(), merging: BinaryHeap::new() }
    }

    pub(super) fn write<'e>(
        &mut self,
        entries: impl Iterator<Item = (&'e [u8], &'e [u8])>,
    ) -> Result<()> {
        let start = self.length;
        let mut block = Vec::new();
        let mut entries = entries.peekable();
        while let Some((key, record)) = entries.next() {
            varint::append(key.len() as u64, &mut block);
            varint::append(record.len() as u64, &mut block);
            block.extend_from_slice(key);
            block.extend_from_slice(record);
            if block.len() >= BLOCK_BYTES || entries.peek().is_none() {
                self.file.write_at(&block, self.length)?;
                self.length += block.len() as u64;
                block.clear();
            }
        }
        self.written.push(start..self.length);
        Ok(())
    }

    pub(super) fn next_entry(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        if let Some(mut least) = self.merging.peek_mut()
            && !least.0.advance(&*self.file)?
        {
            PeekMut::pop(least);
        }
        if !self.written.is_empty() {
            self.begin_merge()?;
        }
        let least = self.merging.peek().map(|least| &least.0);
        Ok(least.map(|least| (least.key(), &least.buffer[least.record.clone()])))
    }

    fn begin_merge(&mut self) -> Result<()> {
        let share = BUFFER_BYTES / self.written.len();
        for run in self.written.drain(..) {
            let mut reader = Reader::new(run, share.clamp(SMALLEST_BLOCK_BYTES, BLOCK_BYTES));
            if reader.advance(&*self.file)? {
                self.merging.push(Reverse(Box::new(reader)));
            }
        }
        Ok(())
    }
}

impl Reader {
    fn new(unread: Range<u64>, block_bytes: usize) -> Self {
        Self { unread, block_bytes, buffer: Vec::new(), piece: 0, key: 0..0, record: 0..0 }
    }

    fn key(&self) -> &[u8] {
        &self.buffer[self.key.clone()]
    }

    /// Moves to the next entry, if there is one.
    fn advance(&mut self, file: &dyn File) -> Result<bool> {
        let mut start = self.record.end;
        loop {
            if let Some((key, record)) = locate(&self.buffer, start) {
                (self.key, self.record) = (key, record);
                self.piece = piece_of(self.key());
                return Ok(true);
            }
            self.buffer.drain(..std::mem::take(&mut start));
            (self.key, self.record) = (0..0, 0..0);
            let held = self.buffer.len();
            let more = (self.unread.end - self.unread.start).min(self.block_bytes as u64) as usize;
            if more == 0 && held == 0 {
                return Ok(false);
            }
            self.buffer.resize(held + more, 0);
            if more == 0 || file.read_at(&mut self.buffer[held..], self.unread.start)? < more {
                return Err(Error::lost_scratch_data());
            }
            self.unread.start += more as u64;
        }
    }
}

/// The key and record of the entry at `start`, if the buffer has all of it.
fn locate(buffer: &[u8], start: usize) -> Option<(Range<usize>, Range<usize>)> {
    let (key_length, first) = varint::read(&buffer[start..])?;
    let (record_length, second) = varint::read(&buffer[start + first..])?;
    let key_start = start + first + second;
    let key_end = key_start.checked_add(key_length.try_into().ok()?)?;
    let end = key_end.checked_add(record_length.try_into().ok()?)?;
    (end <= buffer.len()).then_some((key_start..key_end, key_end..end))
}

/// By key, and among equal keys the earlier run first.
impl Ord for Reader {
    fn cmp(&self, other: &Self) -> Ordering {
        if key::is_opaque(self.key()) || key::is_opaque(other.key()) {
            return key::compare(self.key(), other.key())
                .then(self.unread.end.cmp(&other.unread.end));
        }
        let by_rest = || (self.key(), self.unread.end).cmp(&(other.key(), other.unread.end));
        self.piece.cmp(&other.piece).then_with(by_rest)
    }
}

impl PartialOrd for Reader {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Reader {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Reader {}
