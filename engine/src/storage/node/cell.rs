//! Cells, the items on a B-tree page. In order, a cell has whichever of these its page's kind needs:
//! a child, the length of a payload, a rowid, the start of the payload, and a first overflow page.

use std::ops::Range;

use super::{NodeKind, TreeKind};
use crate::storage::page::{PageNumber, read_u32};
use crate::storage::varint;

pub(in crate::storage) const LINK_SIZE: usize = 4;

/// Where the parts of a cell lie on its page.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cell {
    pub(crate) extent: Range<usize>,
    /// Zero in an index.
    pub(crate) rowid: i64,
    /// The part of the payload that is on the page.
    pub(crate) local: Range<usize>,
    pub(crate) payload_length: usize,
    pub(crate) overflow: Option<PageNumber>,
}

impl Cell {
    /// Reads the cell at `start` in the usable part of a page. `None` if it runs past the end.
    #[inline(always)]
    pub(in crate::storage) fn parse(kind: NodeKind, usable: &[u8], start: usize) -> Option<Self> {
        let mut position = if kind.leaf { start } else { start + LINK_SIZE };
        let (mut payload_length, mut rowid) = (0, 0);
        if kind.has_entries() {
            let (value, length) = varint::read(usable.get(position..)?)?;
            (payload_length, position) = (i32::try_from(value).ok()? as usize, position + length);
        }
        if kind.tree == TreeKind::Table {
            let (value, length) = varint::read(usable.get(position..)?)?;
            (rowid, position) = (value as i64, position + length);
        }
        let local = position..position + local_length(kind.tree, payload_length, usable.len());
        let overflows = local.len() < payload_length;
        let end = local.end + if overflows { LINK_SIZE } else { 0 };
        if end > usable.len() {
            return None;
        }
        let overflow = overflows.then(|| PageNumber(read_u32(usable, local.end)));
        Some(Self { extent: start..end, rowid, local, payload_length, overflow })
    }
}

/// Just the rowid of a table's cell.
#[inline(always)]
pub(in crate::storage) fn rowid_of(cell: &[u8], leaf: bool) -> Option<i64> {
    let skipped = if leaf { varint::read(cell)?.1 } else { LINK_SIZE };
    Some(varint::read(cell.get(skipped..)?)?.0 as i64)
}

/// The first overflow page of a cell that is known to be whole.
pub(in crate::storage) fn overflow_of(
    kind: NodeKind,
    cell: &[u8],
    usable_size: usize,
) -> Option<PageNumber> {
    let (payload_length, _) = varint::read(&cell[if kind.leaf { 0 } else { LINK_SIZE }..])?;
    (kind.has_entries() && payload_length > most_local(kind.tree, usable_size) as u64)
        .then(|| PageNumber(read_u32(cell, cell.len() - LINK_SIZE)))
}

/// The longest payload that stays on its page whole.
#[inline(always)]
pub(in crate::storage) fn most_local(tree: TreeKind, usable_size: usize) -> usize {
    match tree {
        TreeKind::Table => usable_size - 35,
        TreeKind::Index => (usable_size - 12) * 64 / 255 - 23,
    }
}

/// How much of a payload stays on its page. The rest fills whole overflow pages if it can.
#[inline(always)]
pub(in crate::storage) fn local_length(
    tree: TreeKind,
    payload_length: usize,
    usable_size: usize,
) -> usize {
    let most = most_local(tree, usable_size);
    if payload_length <= most {
        return payload_length;
    }
    let least = (usable_size - 12) * 32 / 255 - 23;
    let preferred = least + (payload_length - least) % (usable_size - LINK_SIZE);
    if preferred <= most { preferred } else { least }
}

/// An interior cell, from its child and the rest of it.
pub(in crate::storage) fn with_child(child: PageNumber, rest: &[u8]) -> Vec<u8> {
    [&child.0.to_be_bytes(), rest].concat()
}

/// The interior cell of a table for a child whose last row is `rowid`.
pub(in crate::storage) fn table_divider(child: PageNumber, rowid: i64) -> Vec<u8> {
    let mut key = [0; varint::MAX_LENGTH];
    let length = varint::write(rowid as u64, &mut key);
    with_child(child, &key[..length])
}

/// An interior cell's child, and the rest of it.
pub(in crate::storage) fn split_child(cell: &[u8]) -> (PageNumber, &[u8]) {
    (PageNumber(read_u32(cell, 0)), &cell[LINK_SIZE..])
}
