//! Values as byte strings that compare as the values do, for sorting and hashing.
//!
//! A value becomes a tag for its class and then its content, in a form that is never a prefix of
//! another value's. So the key of several values is theirs in a row, and plain byte order on keys
//! is SQL's order, collations and directions included. `1` and `1.0` have the same key.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::{Collation, ValueRef};

/// The tags. A descending key has all its bits flipped, so both for NULL are needed.
const NULL_LOW: u8 = 0;
const NUMBER: u8 = 1;
const TEXT: u8 = 2;
const BLOB: u8 = 3;
const NULL_HIGH: u8 = 4;

/// Appends the key of `value` in ascending order, with NULL first.
#[inline]
pub(crate) fn append(value: ValueRef<'_>, collation: Collation, out: &mut Vec<u8>) {
    match value {
        ValueRef::Null => out.push(NULL_LOW),
        ValueRef::Integer(integer) => {
            let nearest = integer as f64;
            let is_exact = integer.unsigned_abs() < 1 << 53;
            let excess = if is_exact { 0 } else { i128::from(integer) - nearest as i128 };
            append_number(nearest, excess as i16, out);
        }
        // Adding zero turns -0.0 into 0.0.
        ValueRef::Real(real) => append_number(real + 0.0, 0, out),
        ValueRef::Text(text) => append_bytes(TEXT, text, collation, out),
        ValueRef::Blob(blob) => append_bytes(BLOB, blob, Collation::Binary, out),
    }
}

/// Appends the key of `value` in the given order.
#[inline]
pub(crate) fn append_ordered(
    value: ValueRef<'_>,
    collation: Collation,
    descending: bool,
    nulls_first: bool,
    out: &mut Vec<u8>,
) {
    let start = out.len();
    if value.is_null() && nulls_first == descending {
        out.push(NULL_HIGH);
    } else {
        append(value, collation, out);
    }
    if descending {
        out[start..].iter_mut().for_each(|byte| *byte = !*byte);
    }
}

/// A large integer is the nearest real, and what it exceeds that by.
#[inline]
fn append_number(nearest: f64, excess: i16, out: &mut Vec<u8>) {
    let bits = nearest.to_bits();
    let sortable = if nearest < 0.0 { !bits } else { bits | 1 << 63 };
    let mut key = [NUMBER; 11];
    key[1..9].copy_from_slice(&sortable.to_be_bytes());
    key[9..].copy_from_slice(&(excess as u16 ^ 1 << 15).to_be_bytes());
    out.extend_from_slice(&key);
}

/// The bytes end with 0, 0; a zero among them is written 0, 1.
fn append_bytes(tag: u8, bytes: &[u8], collation: Collation, out: &mut Vec<u8>) {
    out.push(tag);
    let start = out.len();
    collation.append_canonical(bytes, out);
    if out[start..].contains(&0) {
        escape_zeros(out, start);
    }
    out.extend_from_slice(&[0, 0]);
}

/// In place, from the end.
fn escape_zeros(out: &mut Vec<u8>, start: usize) {
    let end = out.len();
    let zero_count = out[start..].iter().filter(|&&byte| byte == 0).count();
    out.resize(end + zero_count, 1);
    let mut to = out.len();
    for from in (start..end).rev() {
        if out[from] == 0 {
            to -= 1;
            out[to] = 1;
        }
        to -= 1;
        out[to] = out[from];
    }
}

/// A set of keys, numbered in the order that they were added.
#[derive(Debug, Default)]
pub(crate) struct KeySet {
    numbers: HashTable<usize>,
    hasher: foldhash::fast::FixedState,
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

fn key_of<'a>(bytes: &'a [u8], ends: &[usize], number: usize) -> &'a [u8] {
    &bytes[number.checked_sub(1).map_or(0, |previous| ends[previous])..ends[number]]
}

impl KeySet {
    /// The key's number.
    pub(crate) fn find(&self, key: &[u8]) -> Option<usize> {
        let is_match = |&number: &usize| key_of(&self.bytes, &self.ends, number) == key;
        self.numbers.find(self.hasher.hash_one(key), is_match).copied()
    }

    /// The key's number, and whether it is new.
    pub(crate) fn insert(&mut self, key: &[u8]) -> (usize, bool) {
        let Self { numbers, hasher, bytes, ends } = self;
        let entry = numbers.entry(
            hasher.hash_one(key),
            |&number| key_of(bytes, ends, number) == key,
            |&number| hasher.hash_one(key_of(bytes, ends, number)),
        );
        match entry {
            Entry::Occupied(entry) => (*entry.get(), false),
            Entry::Vacant(entry) => {
                entry.insert(ends.len());
                bytes.extend_from_slice(key);
                ends.push(bytes.len());
                (ends.len() - 1, true)
            }
        }
    }

    /// About how much memory the keys take.
    #[inline]
    pub(crate) fn size_bytes(&self) -> usize {
        self.bytes.len() + self.ends.len() * 3 * size_of::<usize>()
    }

    pub(crate) fn clear(&mut self) {
        self.numbers.clear();
        self.bytes.clear();
        self.ends.clear();
    }
}

/// Sets are equal if the same keys were added in the same order.
impl PartialEq for KeySet {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes && self.ends == other.ends
    }
}
