//! A stable sort of more rows than fit in memory.
//!
//! An entry is a [key](crate::value::key), which is compared as bytes, and a record. Entries gather
//! in a buffer; when that is full it is sorted and written to a temporary file as a run. In the end
//! the runs are merged. If only the first few entries are wanted, the rest are dropped on the way.
//!
//! What is sorted are [`Tag`]s, which compare as plain integers. Those that tie on the first bytes
//! of their keys get the next bytes, and are sorted again.

mod merge;
mod runs;

use crate::io::Io;
use crate::storage::record::{self, KeyColumn};
use crate::value::key;
use crate::{ErrorCode, Result, ValueRef};
use runs::Runs;

/// How many bytes of entries are held before they are spilled.
const BUFFER_BYTES: usize = 8 << 20;

/// Sorts by key, keeping equal entries in the order that they came. Without keys it is a spool.
#[derive(Default)]
pub(crate) struct Sorter {
    /// For each entry, the lengths of its key and its record, and then those.
    bytes: Vec<u8>,
    tags: Vec<Tag>,
    runs: Option<Runs>,
    /// How many entries have been read; `None` while they are still being added.
    read: Option<usize>,
    wanted: Option<usize>,
    /// With `wanted`: a key that enough entries are known to be at or before.
    cutoff: Option<Vec<u8>>,
    has_opaque_key: bool,
}

const LENGTHS_SIZE: usize = 2 * size_of::<u32>();

/// A piece of an entry's key, and below it the entry's place in the buffer, which settles ties.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Tag(u128);

const PIECE_LENGTH: usize = 12;

/// The first bytes of `key` as a number. Zeros can stand for those that it lacks, since no key is
/// a prefix of another.
#[inline]
fn piece_of(key: &[u8]) -> u128 {
    let padded = || {
        let mut bytes = [0; 16];
        bytes[..key.len()].copy_from_slice(key);
        bytes
    };
    u128::from_be_bytes(key.first_chunk().copied().unwrap_or_else(padded)) >> 32
}

impl Tag {
    /// An entry starts below [`BUFFER_BYTES`].
    #[inline]
    fn new(rest_of_key: &[u8], start: usize) -> Self {
        Self(piece_of(rest_of_key) << 32 | start as u128)
    }

    #[inline]
    fn start(self) -> usize {
        self.0 as u32 as usize
    }

    #[inline]
    fn ties_with(&self, other: &Self) -> bool {
        self.0 >> 32 == other.0 >> 32
    }

    /// The key and the record.
    #[inline]
    fn entry(self, bytes: &[u8]) -> (&[u8], &[u8]) {
        let (lengths, rest) = bytes[self.start()..].split_first_chunk().expect("it was written");
        let lengths = u64::from_le_bytes(*lengths);
        let (key, rest) = rest.split_at(lengths as u32 as usize);
        (key, &rest[..(lengths >> 32) as usize])
    }
}

impl Sorter {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    /// Empties the sorter. If `wanted` is given, no more entries than that will be read.
    pub(super) fn restart(&mut self, wanted: Option<usize>) {
        self.bytes.clear();
        self.tags.clear();
        (self.runs, self.read, self.cutoff, self.wanted) = (None, None, None, wanted);
    }

    /// Adds a row, whose key is as many of its values as `order` has columns.
    pub(crate) fn push_values<'v>(
        &mut self,
        io: &dyn Io,
        order: &[KeyColumn],
        values: impl Iterator<Item = ValueRef<'v>> + Clone,
    ) -> Result<()> {
        record::reserve(values.clone(), &mut self.bytes)?;
        let write_key = |out: &mut Vec<u8>| {
            for (&KeyColumn { collation, descending }, value) in order.iter().zip(values.clone()) {
                key::append_ordered(value, collation, descending, !descending, out);
            }
        };
        self.add_entry(io, write_key, |out| record::encode(values.clone(), out))
    }

    /// Adds an entry, whose record `write` appends.
    #[inline]
    pub(super) fn push(
        &mut self,
        io: &dyn Io,
        key: &[u8],
        write: impl FnOnce(&mut Vec<u8>),
    ) -> Result<()> {
        if self.cutoff.as_deref().is_some_and(|cutoff| key::compare(key, cutoff).is_ge()) {
            return Ok(());
        }
        self.add_entry(io, |out| out.extend_from_slice(key), write)
    }

    #[inline]
    fn add_entry(
        &mut self,
        io: &dyn Io,
        write_key: impl FnOnce(&mut Vec<u8>),
        write_record: impl FnOnce(&mut Vec<u8>),
    ) -> Result<()> {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(&[0; LENGTHS_SIZE]);
        write_key(&mut self.bytes);
        let key_length = self.bytes.len() - start - LENGTHS_SIZE;
        write_record(&mut self.bytes);
        self.close_entry(io, start, key_length)
    }

    fn close_entry(&mut self, io: &dyn Io, start: usize, key_length: usize) -> Result<()> {
        let (lengths, entry) = self.bytes[start..].split_at_mut(LENGTHS_SIZE);
        if u32::try_from(entry.len()).is_err() {
            return Err(ErrorCode::TooBig.into());
        }
        let both = ((entry.len() - key_length) as u64) << 32 | key_length as u64;
        lengths.copy_from_slice(&both.to_le_bytes());
        self.tags.push(Tag::new(&entry[..key_length], start));
        self.has_opaque_key |= key::is_opaque(&entry[..key_length]);
        if let Some(wanted) = self.wanted.filter(|&wanted| self.tags.len() / 2 > wanted.max(32)) {
            self.keep_first(wanted);
        }
        if self.bytes.len() + size_of_val(&self.tags[..]) > BUFFER_BYTES {
            self.spill(io)?;
        }
        Ok(())
    }

    fn sort(&mut self) {
        if self.has_opaque_key {
            let key = |tag: Tag| tag.entry(&self.bytes).0;
            return merge::sort(&mut self.tags, &|a, b| key::compare(key(a), key(b)).is_lt());
        }
        let (mut part, mut pending) = (Some((&mut self.tags[..], PIECE_LENGTH)), Vec::new());
        while let Some((tags, known)) = part {
            tags.sort_unstable();
            for ties in tags.chunk_by_mut(Tag::ties_with) {
                if ties.len() > 1 && ties[0].entry(&self.bytes).0.len() > known {
                    for tag in &mut *ties {
                        let key = tag.entry(&self.bytes).0;
                        *tag = Tag::new(key.get(known..).unwrap_or_default(), tag.start());
                    }
                    pending.push((ties, known + PIECE_LENGTH));
                }
            }
            part = pending.pop();
        }
    }

    fn keep_first(&mut self, count: usize) {
        self.sort();
        self.tags.truncate(count);
        let mut kept = Vec::with_capacity(self.bytes.len());
        for tag in &mut self.tags {
            let (key, record) = tag.entry(&self.bytes);
            let whole = &self.bytes[tag.start()..][..LENGTHS_SIZE + key.len() + record.len()];
            *tag = Tag::new(key, kept.len());
            kept.extend_from_slice(whole);
        }
        self.bytes = kept;
        self.cutoff = self.tags.last().map(|last| last.entry(&self.bytes).0.to_vec());
    }

    fn spill(&mut self, io: &dyn Io) -> Result<()> {
        self.sort();
        let runs = match &mut self.runs {
            Some(runs) => runs,
            none => none.insert(Runs::new(io.open_temporary()?)),
        };
        runs.write(self.tags.iter().map(|tag| tag.entry(&self.bytes)))?;
        self.tags.clear();
        self.bytes.clear();
        Ok(())
    }

    /// Ends the input, unless that has been done. Nothing is written to a file after this.
    #[inline]
    pub(super) fn finish(&mut self, io: &dyn Io) -> Result<()> {
        match (self.read, &self.runs) {
            (Some(_), _) => return Ok(()),
            (None, None) => self.sort(),
            (None, Some(_)) => {
                self.spill(io)?;
                (self.bytes, self.tags) = Default::default();
            }
        }
        self.read = Some(0);
        Ok(())
    }

    /// The next key and record in order. The first call ends the input.
    #[inline]
    pub(super) fn next_entry(&mut self, io: &dyn Io) -> Result<Option<(&[u8], &[u8])>> {
        self.finish(io)?;
        let position = self.read.unwrap_or(0);
        self.read = Some(position + 1);
        match &mut self.runs {
            Some(runs) => runs.next_entry(),
            None => Ok(self.tags.get(position).map(|tag| tag.entry(&self.bytes))),
        }
    }

    /// The next record in order. The first call ends the input.
    pub(crate) fn next_record(&mut self, io: &dyn Io) -> Result<Option<&[u8]>> {
        Ok(self.next_entry(io)?.map(|(_, record)| record))
    }
}
