//! A page of a B-tree: a header, the cells' offsets in key order, a gap, and the cells.
//!
//! SQLite leaves holes among the cells and chains them up as *freeblocks*. This engine reads such
//! pages, but packs one before changing it and keeps it packed, so that all free space is the gap.

pub(super) mod cell;
pub(super) mod search;

use std::ops::{Deref, Range};

use crate::storage::header::{Format, HEADER_SIZE};
use crate::storage::page::{
    MAX_PAGE_SIZE, Page, PageNumber, read_u16, read_u32, write_u16, write_u32, zeroed_page,
};
use crate::{Error, Result};
use cell::{Cell, LINK_SIZE};
use search::Keys;

const FIRST_FREEBLOCK: usize = 1;
const CELL_COUNT: usize = 3;
const CONTENT_START: usize = 5;
const FRAGMENTED_BYTES: usize = 7;
const RIGHT_CHILD: usize = 8;
const POINTER_SIZE: usize = 2;
/// Every cell is given room to become a freeblock.
const FREEBLOCK_HEADER_SIZE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NodeKind {
    pub(crate) tree: TreeKind,
    pub(crate) leaf: bool,
}

impl NodeKind {
    pub(super) fn leaf_of(tree: TreeKind) -> Self {
        Self { tree, leaf: true }
    }

    /// Whether the cells have payloads, and aren't only signposts.
    #[inline]
    pub(crate) fn has_entries(self) -> bool {
        self.leaf || self.tree == TreeKind::Index
    }

    #[inline]
    fn from_byte(byte: u8) -> Option<Self> {
        let tree = match byte & !8 {
            2 => TreeKind::Index,
            5 => TreeKind::Table,
            _ => return None,
        };
        Some(Self { tree, leaf: byte & 8 != 0 })
    }

    fn to_byte(self) -> u8 {
        (if self.tree == TreeKind::Index { 2 } else { 5 }) | if self.leaf { 8 } else { 0 }
    }

    #[inline]
    fn header_size(self) -> usize {
        if self.leaf { RIGHT_CHILD } else { RIGHT_CHILD + LINK_SIZE }
    }

    /// The room for cells and their pointers on the given page.
    pub(super) fn capacity(self, number: PageNumber, usable_size: usize) -> usize {
        usable_size - header_offset(number) - self.header_size()
    }
}

#[inline]
fn header_offset(number: PageNumber) -> usize {
    if number == PageNumber::SCHEMA_ROOT { HEADER_SIZE } else { 0 }
}

/// The room that a cell and its pointer take.
#[inline]
pub(super) fn footprint(cell: &[u8]) -> usize {
    cell.len().max(FREEBLOCK_HEADER_SIZE) + POINTER_SIZE
}

pub(super) fn total_footprint(cells: &[&[u8]]) -> usize {
    cells.iter().map(|cell| footprint(cell)).sum()
}

/// A page whose header has been checked. Each cell is checked when it is read.
#[derive(Clone)]
pub(crate) struct Node<Bytes = Page> {
    bytes: Bytes,
    pub(crate) number: PageNumber,
    pub(crate) kind: NodeKind,
    pub(crate) count: usize,
    header: usize,
    pointers: usize,
    content_start: usize,
    usable_size: usize,
}

impl<Bytes: Deref<Target = [u8]>> Node<Bytes> {
    #[inline(always)]
    pub(super) fn parse(number: PageNumber, bytes: Bytes, usable_size: usize) -> Result<Self> {
        let header = header_offset(number);
        let kind = NodeKind::from_byte(bytes[header])
            .ok_or_else(|| number.damaged("not a B-tree page"))?;
        let count = read_u16(&bytes, header + CELL_COUNT);
        let pointers = header + kind.header_size();
        let content_start = match read_u16(&bytes, header + CONTENT_START) {
            0 => MAX_PAGE_SIZE,
            offset => offset,
        };
        if pointers + count * POINTER_SIZE > content_start || content_start > usable_size {
            return Err(number.damaged("its cells don't fit"));
        }
        Ok(Self { bytes, number, kind, count, header, pointers, content_start, usable_size })
    }

    #[inline(always)]
    pub(crate) fn bytes(&self, range: &Range<usize>) -> &[u8] {
        &self.bytes[range.clone()]
    }

    #[cold]
    pub(super) fn bad_cell(&self, index: usize) -> Error {
        self.number.damaged(format_args!("cell {index} is out of range"))
    }

    #[inline(always)]
    fn cell_offset(&self, index: usize) -> Result<usize> {
        let offset = if index < self.count {
            read_u16(&self.bytes, self.pointers + index * POINTER_SIZE)
        } else {
            0
        };
        if offset < self.content_start || offset > self.usable_size - FREEBLOCK_HEADER_SIZE {
            return Err(self.bad_cell(index));
        }
        Ok(offset)
    }

    #[inline(always)]
    pub(crate) fn cell(&self, index: usize) -> Result<Cell> {
        self.cell_of_kind(self.kind, index)
    }

    /// For a caller that knows the page's kind at compile time.
    #[inline(always)]
    pub(super) fn cell_of_kind(&self, kind: NodeKind, index: usize) -> Result<Cell> {
        let offset = self.cell_offset(index)?;
        Cell::parse(kind, &self.bytes[..self.usable_size], offset)
            .ok_or_else(|| self.bad_cell(index))
    }

    #[inline(always)]
    pub(super) fn rowid(&self, index: usize) -> Result<i64> {
        let cell = &self.bytes[self.cell_offset(index)?..self.usable_size];
        cell::rowid_of(cell, self.kind.leaf).ok_or_else(|| self.bad_cell(index))
    }

    #[inline(always)]
    pub(super) fn keys(&self) -> Keys<'_> {
        let usable = &self.bytes[..self.usable_size];
        let pointers = usable[self.pointers..][..self.count * POINTER_SIZE].as_chunks().0;
        Keys { usable, pointers, content_start: self.content_start, leaf: self.kind.leaf }
    }

    #[inline]
    pub(super) fn cell_bytes(&self, index: usize) -> Result<&[u8]> {
        Ok(self.bytes(&self.cell(index)?.extent))
    }

    pub(super) fn cells(&self) -> Result<Vec<&[u8]>> {
        let mut cells = Vec::with_capacity(self.count + 2);
        for index in 0..self.count {
            cells.push(self.cell_bytes(index)?);
        }
        Ok(cells)
    }

    #[inline]
    pub(super) fn child_offset(&self, index: usize) -> Result<usize> {
        match (self.kind.leaf, index == self.count) {
            (true, _) => Err(self.number.damaged("a leaf is in an interior page's place")),
            (false, true) => Ok(self.header + RIGHT_CHILD),
            (false, false) => self.cell_offset(index),
        }
    }

    /// The child to the left of a cell, or with `index == count`, to the right of all.
    #[inline]
    pub(crate) fn child(&self, index: usize) -> Result<PageNumber> {
        Ok(PageNumber(read_u32(&self.bytes, self.child_offset(index)?)))
    }

    pub(super) fn right_child(&self) -> Option<PageNumber> {
        (!self.kind.leaf).then(|| PageNumber(read_u32(&self.bytes, self.header + RIGHT_CHILD)))
    }

    pub(super) fn capacity(&self) -> usize {
        self.usable_size - self.pointers
    }

    #[inline]
    pub(super) fn gap(&self) -> usize {
        self.content_start - self.pointers - self.count * POINTER_SIZE
    }

    #[inline]
    fn is_packed(&self) -> bool {
        read_u16(&self.bytes, self.header + FIRST_FREEBLOCK) == 0
            && self.bytes[self.header + FRAGMENTED_BYTES] == 0
    }

    /// Checks that cells, freeblocks and fragments account for each byte after the gap once.
    pub(crate) fn check_space(&self) -> Result<()> {
        let mut used = self.freeblocks()?;
        for index in 0..self.count {
            let extent = self.cell(index)?.extent;
            used.push(extent.start..extent.end.max(extent.start + FREEBLOCK_HEADER_SIZE));
        }
        used.sort_unstable_by_key(|range| range.start);
        if let Some(pair) = used.windows(2).find(|pair| pair[0].end > pair[1].start) {
            return Err(self
                .number
                .damaged(format_args!("multiple uses for byte {}", pair[1].start)));
        }
        let found =
            self.usable_size - self.content_start - used.iter().map(Range::len).sum::<usize>();
        let stated = usize::from(self.bytes[self.header + FRAGMENTED_BYTES]);
        if found != stated {
            return Err(self
                .number
                .damaged(format_args!("fragmentation of {found} bytes reported as {stated}")));
        }
        Ok(())
    }

    fn freeblocks(&self) -> Result<Vec<Range<usize>>> {
        let (mut blocks, mut earliest) = (Vec::new(), self.content_start);
        let mut start = read_u16(&self.bytes, self.header + FIRST_FREEBLOCK);
        while start != 0 {
            let has_header = (earliest..=self.usable_size - FREEBLOCK_HEADER_SIZE).contains(&start);
            let length = if has_header { read_u16(&self.bytes, start + 2) } else { 0 };
            if length < FREEBLOCK_HEADER_SIZE || start + length > self.usable_size {
                return Err(self.number.damaged("free space corruption"));
            }
            blocks.push(start..start + length);
            earliest = start + length + FREEBLOCK_HEADER_SIZE;
            start = read_u16(&self.bytes, start);
        }
        Ok(blocks)
    }
}

impl<'a> Node<&'a mut [u8]> {
    /// Lays out a page with the given cells, which must fit.
    pub(super) fn build(
        number: PageNumber,
        bytes: &'a mut [u8],
        usable_size: usize,
        kind: NodeKind,
        cells: &[&[u8]],
        right_child: Option<PageNumber>,
    ) -> Self {
        assert_eq!(kind.leaf, right_child.is_none());
        let header = header_offset(number);
        let pointers = header + kind.header_size();
        bytes[header..pointers].fill(0);
        bytes[header] = kind.to_byte();
        if let Some(child) = right_child {
            write_u32(bytes, header + RIGHT_CHILD, child.0);
        }
        let mut node = Self {
            bytes,
            number,
            kind,
            count: 0,
            header,
            pointers,
            content_start: usable_size,
            usable_size,
        };
        for cell in cells {
            node.place(node.count, cell);
        }
        node.write_header();
        node
    }

    /// Gathers all free space in the gap. Inserting and removing need that.
    #[inline]
    pub(super) fn packed(self) -> Result<Self> {
        if self.is_packed() {
            return Ok(self);
        }
        self.check_space()?;
        let old = Node::parse(self.number, self.bytes.to_vec(), self.usable_size)?;
        Ok(Self::build(
            old.number,
            self.bytes,
            old.usable_size,
            old.kind,
            &old.cells()?,
            old.right_child(),
        ))
    }

    /// Inserts a cell, which must fit in the gap.
    #[inline]
    pub(super) fn insert(&mut self, index: usize, cell: &[u8]) {
        if index < self.count {
            let pointer = self.pointers + index * POINTER_SIZE;
            self.bytes.copy_within(
                pointer..self.pointers + self.count * POINTER_SIZE,
                pointer + POINTER_SIZE,
            );
        }
        self.place(index, cell);
        self.write_header();
    }

    #[inline]
    fn place(&mut self, index: usize, cell: &[u8]) {
        assert!(footprint(cell) <= self.gap(), "a cell is put on a page without room for it");
        self.content_start -= footprint(cell) - POINTER_SIZE;
        self.bytes[self.content_start..][..cell.len()].copy_from_slice(cell);
        write_u16(self.bytes, self.pointers + index * POINTER_SIZE, self.content_start);
        self.count += 1;
    }

    /// Removes a cell, and closes the hole.
    pub(super) fn remove(&mut self, index: usize) -> Result<()> {
        let extent = self.cell(index)?.extent;
        let length = extent.len().max(FREEBLOCK_HEADER_SIZE);
        self.bytes.copy_within(self.content_start..extent.start, self.content_start + length);
        let pointers = &mut self.bytes[self.pointers..][..self.count * POINTER_SIZE];
        pointers.copy_within((index + 1) * POINTER_SIZE.., index * POINTER_SIZE);
        if extent.start != self.content_start {
            for pointer in pointers.as_chunks_mut().0 {
                let offset = u16::from_be_bytes(*pointer);
                let moved = if offset < extent.start as u16 { length as u16 } else { 0 };
                *pointer = offset.wrapping_add(moved).to_be_bytes();
            }
        }
        self.count -= 1;
        self.content_start += length;
        self.write_header();
        Ok(())
    }

    /// Puts a cell in the place of another, if they are equally long.
    pub(super) fn try_overwrite(&mut self, index: usize, cell: &[u8]) -> Result<bool> {
        let extent = self.cell(index)?.extent;
        let fits = extent.len() == cell.len();
        if fits {
            self.bytes[extent].copy_from_slice(cell);
        }
        Ok(fits)
    }

    pub(super) fn set_child(&mut self, index: usize, child: PageNumber) -> Result<()> {
        let offset = self.child_offset(index)?;
        write_u32(self.bytes, offset, child.0);
        Ok(())
    }

    #[inline]
    fn write_header(&mut self) {
        write_u16(self.bytes, self.header + CELL_COUNT, self.count);
        write_u16(self.bytes, self.header + CONTENT_START, self.content_start);
    }
}

/// A page on the way down, and the child taken; on the last page, a cell or the gap before it.
pub(super) struct Level {
    pub(super) node: Node,
    pub(super) index: usize,
}

impl Level {
    #[inline]
    pub(super) fn is_at_end(&self) -> bool {
        self.index >= self.node.count
    }
}

/// A table tree is keyed by rowid. An index tree, or a WITHOUT ROWID table, is keyed by its records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TreeKind {
    Table,
    Index,
}

/// The only page of a database without tables.
pub(super) fn empty_first_page(format: &Format) -> Page {
    let mut page = zeroed_page(format.page_size);
    let bytes = Page::make_mut(&mut page);
    format.write_new_header(bytes);
    let kind = NodeKind::leaf_of(TreeKind::Table);
    Node::build(PageNumber::SCHEMA_ROOT, bytes, format.usable_size, kind, &[], None);
    page
}
