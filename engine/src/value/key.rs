//! Values as byte strings that compare as the values do, for sorting and hashing.
//!
//! A value becomes a tag for its class and then its content, in a form that is never a prefix of
//! another value's. So the key of several values is theirs in a row, and plain byte order on keys
//! is SQL's order, collations and directions included. `1` and `1.0` have the same key.
//!
//! Text under a registered collation has no such form. It goes into the key as it is, after the
//! collation's number, and makes the key [opaque](is_opaque): that can't be hashed, and only
//! [`compare`] and [`are_equal`] tell its order.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::{Collation, ValueRef, registered};

/// The tags. A descending key has all its bits flipped, so both for NULL are needed.
const NULL_LOW: u8 = 0;
const NUMBER: u8 = 1;
const TEXT: u8 = 2;
const OPAQUE_TEXT: u8 = 3;
const BLOB: u8 = 4;
const NULL_HIGH: u8 = 5;

/// The bytes of a number's key, and those of a collation's number.
const NUMBER_LENGTH: usize = 11;
const COLLATION_LENGTH: usize = 4;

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
    let mut key = [NUMBER; NUMBER_LENGTH];
    key[1..9].copy_from_slice(&sortable.to_be_bytes());
    key[9..].copy_from_slice(&(excess as u16 ^ 1 << 15).to_be_bytes());
    out.extend_from_slice(&key);
}

/// The bytes end with 0, 0; a zero among them is written 0, 1.
fn append_bytes(tag: u8, bytes: &[u8], collation: Collation, out: &mut Vec<u8>) {
    if let Collation::Registered(number) = collation {
        out.push(OPAQUE_TEXT);
        out.extend_from_slice(&number.to_be_bytes());
    } else {
        out.push(tag);
    }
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

/// The keys of the single values in a key.
fn parts(mut key: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let flip = flip_of(*key.first()?);
        let through_end = |start: usize| {
            let end = key.get(start..)?.windows(2).position(|pair| pair == [flip; 2])?;
            Some(start + end + 2)
        };
        let length = match key[0] ^ flip {
            NUMBER => NUMBER_LENGTH,
            TEXT | BLOB => through_end(1)?,
            OPAQUE_TEXT => through_end(1 + COLLATION_LENGTH)?,
            _ => 1,
        };
        key.split_off(..length)
    })
}

/// What a value's key has been XORed with: all ones if it descends.
fn flip_of(tag: u8) -> u8 {
    if tag > NULL_HIGH { !0 } else { 0 }
}

fn is_opaque_part(part: &[u8]) -> bool {
    part[0] ^ flip_of(part[0]) == OPAQUE_TEXT
}

/// Whether the key has text under a registered collation.
#[inline(always)]
pub(crate) fn is_opaque(key: &[u8]) -> bool {
    registered::may_be_in_use() && parts(key).any(is_opaque_part)
}

/// Orders two keys of the same columns.
#[inline(always)]
pub(crate) fn compare(left: &[u8], right: &[u8]) -> Ordering {
    if registered::may_be_in_use() { compare_parts(left, right) } else { left.cmp(right) }
}

#[inline(always)]
pub(crate) fn are_equal(left: &[u8], right: &[u8]) -> bool {
    left == right || is_opaque(left) && compare_parts(left, right).is_eq()
}

#[cold]
fn compare_parts(left: &[u8], right: &[u8]) -> Ordering {
    let (mut lefts, mut rights) = (parts(left), parts(right));
    loop {
        let ordering = match (lefts.next(), rights.next()) {
            (None, None) => return Ordering::Equal,
            (Some(a), Some(b)) if a[0] == b[0] && is_opaque_part(a) => compare_opaque(a, b),
            (a, b) => a.cmp(&b),
        };
        if ordering.is_ne() {
            return ordering;
        }
    }
}

fn compare_opaque(left: &[u8], right: &[u8]) -> Ordering {
    let flip = flip_of(left[0]);
    let number = u32::from_be_bytes([1, 2, 3, 4].map(|at| left[at] ^ flip));
    let ordering = registered::compare(number, &opaque_text(left), &opaque_text(right));
    if flip == 0 { ordering } else { ordering.reverse() }
}

fn opaque_text(part: &[u8]) -> Cow<'_, [u8]> {
    let (flip, written) = (flip_of(part[0]), &part[1 + COLLATION_LENGTH..part.len() - 2]);
    if flip == 0 && !written.contains(&0) {
        return written.into();
    }
    let mut is_escape = false;
    let bytes = written.iter().map(|byte| byte ^ flip);
    bytes.filter(|&byte| !std::mem::replace(&mut is_escape, byte == 0)).collect()
}

/// A key that is ordered by [`compare`].
pub(crate) struct Ordered(pub(crate) Vec<u8>);

impl Ord for Ordered {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        compare(&self.0, &other.0)
    }
}

impl PartialOrd for Ordered {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Ordered {
    fn eq(&self, other: &Self) -> bool {
        are_equal(&self.0, &other.0)
    }
}

impl Eq for Ordered {}

/// A set of keys that aren't opaque, numbered in the order that they were added.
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
    pub(crate) fn get(&self, number: usize) -> &[u8] {
        key_of(&self.bytes, &self.ends, number)
    }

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
