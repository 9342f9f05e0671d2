//! Searching one page.

use std::cmp::Ordering;

use super::cell::{self, LINK_SIZE};
use super::{Node, TreeKind};
use crate::Result;
use crate::storage::varint;

/// Just what it takes to get at a page's keys, few enough words to stay in registers.
#[derive(Clone, Copy)]
pub(in crate::storage) struct Keys<'a> {
    pub(in crate::storage) usable: &'a [u8],
    pub(in crate::storage) pointers: &'a [[u8; 2]],
    pub(in crate::storage) content_start: usize,
    pub(in crate::storage) leaf: bool,
}

impl<'a> Keys<'a> {
    /// The page from a cell's start on. `None` if that is out of range.
    #[inline(always)]
    fn cell(self, index: usize) -> Option<&'a [u8]> {
        let offset = usize::from(u16::from_be_bytes(*self.pointers.get(index)?));
        self.usable.get(offset..).filter(|_| offset >= self.content_start)
    }

    #[inline(always)]
    fn rowid(self, index: usize) -> Option<i64> {
        cell::rowid_of(self.cell(index)?, self.leaf)
    }

    /// The record of an index's cell, if all of it is on the page and nothing is amiss.
    #[inline(always)]
    pub(in crate::storage) fn local_record(self, index: usize) -> Option<&'a [u8]> {
        let cell = self.cell(index)?.get(if self.leaf { 0 } else { LINK_SIZE }..)?;
        let (length, skipped) = varint::read(cell)?;
        let is_local = length <= cell::most_local(TreeKind::Index, self.usable.len()) as u64;
        cell.get(skipped..)?.get(..length as usize).filter(|_| is_local)
    }
}

/// The first index below `count` that is not passed. `passes` must hold for a prefix.
#[inline(always)]
pub(in crate::storage) fn partition_point(
    count: usize,
    mut passes: impl FnMut(usize) -> Result<bool>,
) -> Result<usize> {
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = (low + high) / 2;
        if passes(middle)? { low = middle + 1 } else { high = middle }
    }
    Ok(low)
}

/// The gap that `seek` finds if the row that it looks for is at `index`.
#[inline]
pub(in crate::storage) fn gap_at(index: usize, seek: Seek) -> usize {
    index + usize::from(seek.passes(Ordering::Equal))
}

/// How many of the cells of a table's page `seek` passes. Rowids often have no holes between them,
/// so in a leaf it first looks where the row would then be.
pub(in crate::storage) fn search_rowids(node: &Node, rowid: i64, seek: Seek) -> Result<usize> {
    let keys = node.keys();
    if keys.leaf
        && let Some(first) = keys.rowid(0)
        && let Ok(guess) = usize::try_from(rowid.wrapping_sub(first))
        && keys.rowid(guess) == Some(rowid)
    {
        return Ok(gap_at(guess, seek));
    }
    let passes_equal = seek.passes(Ordering::Equal);
    partition_point(node.count, |at| match keys.rowid(at) {
        Some(found) => Ok(found < rowid || (passes_equal && found == rowid)),
        None => Err(node.bad_cell(at)),
    })
}

/// Where a seek lands, in the tree's own order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Seek {
    /// The first entry equal to the key.
    Equal,
    /// The first entry at or after the key.
    AtOrAfter,
    /// The first entry after the key.
    After,
    /// The last entry at or before the key.
    AtOrBefore,
    /// The last entry before the key.
    Before,
}

impl Seek {
    /// A seek finds a gap between entries, and then steps to one side of it. This says whether an
    /// entry that compares with the key as given lies before the gap.
    #[inline]
    pub(in crate::storage) fn passes(self, entry: Ordering) -> bool {
        entry.is_lt() || (entry.is_eq() && matches!(self, Self::After | Self::AtOrBefore))
    }
}
