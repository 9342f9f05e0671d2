//! Cursors on indexes and WITHOUT ROWID tables, which are keyed by their records.

use std::cmp::Ordering;
use std::sync::Arc;

use super::TreeKind;
use super::cursor::{Cursor, Direction};
use crate::storage::node::search::{Seek, partition_point};
use crate::storage::node::{Level, Node, cell};
use crate::storage::page::PageNumber;
use crate::storage::pager::Pager;
use crate::storage::record::{Fields, KeyOrder, leading_integer, leading_text};
use crate::storage::utf16;
use crate::value::{Collation, TextEncoding, compare_bytes};
use crate::{Result, ValueRef};

/// A position in an index tree; otherwise like [`super::TableCursor`]. A key may be a prefix of a record.
pub(crate) struct IndexCursor {
    cursor: Cursor,
    comparer: Comparer,
    new_cell: Vec<u8>,
}

struct Comparer {
    order: Arc<KeyOrder>,
    payload: Vec<u8>,
}

impl Comparer {
    /// Where a cell's entry stands relative to the key.
    #[inline(never)]
    fn compare(
        &mut self,
        pager: &mut Pager,
        node: &Node,
        index: usize,
        key: &[ValueRef<'_>],
    ) -> Result<Ordering> {
        let cell = node.cell(index)?;
        let mut record = node.bytes(&cell.local);
        if cell.overflow.is_some() {
            pager.read_payload(node, &cell, &mut self.payload)?;
            record = &self.payload;
        }
        match pager.text_encoding() {
            TextEncoding::Utf8 => self.order.compare_with_key(record, key),
            encoding => utf16::compare_with_key(&self.order, record, key, encoding),
        }
    }

    /// How many of the page's entries `seek` passes, and whether one beside that gap equals the
    /// key: a binary search is sure to have looked at both.
    fn search(
        &mut self,
        pager: &mut Pager,
        node: &Node,
        key: &[ValueRef<'_>],
        seek: Seek,
    ) -> Result<(usize, bool)> {
        let is_bytewise = self.order.column(0).collation == Collation::Binary
            && pager.text_encoding() == TextEncoding::Utf8;
        match key.first() {
            Some(ValueRef::Integer(wanted)) => self.search_with(pager, node, key, seek, |record| {
                Some(leading_integer(record)?.cmp(wanted))
            }),
            Some(ValueRef::Text(wanted)) if is_bytewise => {
                self.search_with(pager, node, key, seek, |record| {
                    Some(compare_bytes(leading_text(record)?, wanted))
                })
            }
            _ => self.search_with(pager, node, key, seek, |_| None),
        }
    }

    /// The first field mostly decides. `by_first_field` orders it, ascending, where that is easy.
    #[inline(always)]
    fn search_with(
        &mut self,
        pager: &mut Pager,
        node: &Node,
        key: &[ValueRef<'_>],
        seek: Seek,
        by_first_field: impl Fn(&[u8]) -> Option<Ordering>,
    ) -> Result<(usize, bool)> {
        let (keys, descending, mut has_equal) =
            (node.keys(), self.order.column(0).descending, false);
        let index = partition_point(node.count, |at| {
            let ordering = match keys.local_record(at).and_then(&by_first_field) {
                Some(Ordering::Less) => return Ok(!descending),
                Some(Ordering::Greater) => return Ok(descending),
                Some(Ordering::Equal) if key.len() == 1 => Ordering::Equal,
                _ => self.compare(pager, node, at, key)?,
            };
            has_equal |= ordering.is_eq();
            Ok(seek.passes(ordering))
        })?;
        Ok((index, has_equal))
    }
}

impl IndexCursor {
    /// `order` lists the columns that make an entry unique: for an index those of the rowid or
    /// primary key too, for a WITHOUT ROWID table only the primary key's.
    pub(crate) fn new(root: PageNumber, order: Arc<KeyOrder>) -> Self {
        let comparer = Comparer { order, payload: Vec::new() };
        Self { cursor: Cursor::new(root, TreeKind::Index), comparer, new_cell: Vec::new() }
    }

    pub(crate) fn first(&mut self, pager: &mut Pager) -> Result<bool> {
        self.cursor.start(pager, Direction::Forward)
    }

    pub(crate) fn last(&mut self, pager: &mut Pager) -> Result<bool> {
        self.cursor.start(pager, Direction::Backward)
    }

    #[inline]
    pub(crate) fn next(&mut self, pager: &mut Pager) -> Result<bool> {
        self.step(pager, Direction::Forward)
    }

    pub(crate) fn previous(&mut self, pager: &mut Pager) -> Result<bool> {
        self.step(pager, Direction::Backward)
    }

    #[inline]
    fn step(&mut self, pager: &mut Pager, direction: Direction) -> Result<bool> {
        match (self.cursor.on_entry, self.cursor.is_fresh(pager)) {
            (false, _) => Ok(false),
            (true, true) => self.cursor.step(pager, TreeKind::Index, direction),
            (true, false) => self.step_by_key(pager, direction),
        }
    }

    fn step_by_key(&mut self, pager: &mut Pager, direction: Direction) -> Result<bool> {
        let record = self.record().to_vec();
        let key = Fields::new(&record)?.take(self.comparer.order.columns.len());
        self.seek(pager, &key.collect::<Result<Vec<_>>>()?, direction.beyond())
    }

    pub(crate) fn seek(
        &mut self,
        pager: &mut Pager,
        key: &[ValueRef<'_>],
        seek: Seek,
    ) -> Result<bool> {
        self.cursor.restart(pager)?;
        let mut has_equal = self.search_page(pager, key, seek)?;
        while self.cursor.enter_child(pager)? {
            has_equal |= self.search_page(pager, key, seek)?;
        }
        Ok((has_equal || seek != Seek::Equal) && self.cursor.finish_seek(pager, seek)?)
    }

    /// Passes the entries of the last page that `seek` passes. Returns whether one beside the gap
    /// equals the key.
    fn search_page(&mut self, pager: &mut Pager, key: &[ValueRef<'_>], seek: Seek) -> Result<bool> {
        let Level { node, index } = self.cursor.top_mut();
        let has_equal;
        (*index, has_equal) = self.comparer.search(pager, node, key, seek)?;
        Ok(has_equal)
    }

    /// Goes to the entry with that unique key, on whatever level it is, and returns `true`; or else
    /// to the gap in a leaf where it would be.
    fn find_place(&mut self, pager: &mut Pager, key: &[ValueRef<'_>]) -> Result<bool> {
        if let Some((index, exists)) = self.nearby_place(pager, key)? {
            self.cursor.on_entry = false;
            self.cursor.top_mut().index = index;
            return Ok(exists);
        }
        self.cursor.restart(pager)?;
        while !self.search_page(pager, key, Seek::Equal)? {
            if !self.cursor.enter_child(pager)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The key's place and whether it is there, if that is beside the cursor's last position. So it
    /// is after the search for a duplicate, when entries come in order, and when one is replaced.
    fn nearby_place(
        &mut self,
        pager: &mut Pager,
        key: &[ValueRef<'_>],
    ) -> Result<Option<(usize, bool)>> {
        let Some(Level { node, index }) = self.cursor.last_leaf(pager) else { return Ok(None) };
        let (mut at, mut previous) = ((*index).min(node.count - 1), None);
        loop {
            let ordering = self.comparer.compare(pager, node, at, key)?;
            let gap = at + usize::from(ordering.is_lt());
            match ordering {
                Ordering::Equal => return Ok(Some((at, true))),
                _ if previous == Some(ordering.reverse()) => return Ok(Some((gap, false))),
                Ordering::Less if gap == node.count => {
                    return Ok(self.cursor.is_in_rightmost_page().then_some((gap, false)));
                }
                _ if previous.is_some() || gap == 0 => return Ok(None),
                Ordering::Less => at += 1,
                Ordering::Greater => at -= 1,
            }
            previous = Some(ordering);
        }
    }

    /// The entry's whole record.
    #[inline]
    pub(crate) fn record(&self) -> &[u8] {
        self.cursor.record()
    }

    /// Inserts `record`, whose unique leading columns are `key`, or overwrites the equal entry.
    pub(crate) fn insert(
        &mut self,
        pager: &mut Pager,
        key: &[ValueRef<'_>],
        record: &[u8],
    ) -> Result<()> {
        let exists = self.find_place(pager, key)?;
        if exists {
            self.cursor.free_overflow(pager)?;
        }
        let converted = pager.record_to_store(record)?;
        pager.make_cell(None, converted.as_deref().unwrap_or(record), &mut self.new_cell)?;
        self.put_new_cell(pager, exists)
    }

    /// Inserts `record` after all others, unseen. The cursor must have done nothing else.
    pub(crate) fn append(&mut self, pager: &mut Pager, record: &[u8]) -> Result<()> {
        let converted = pager.record_to_store(record)?;
        pager.make_cell(None, converted.as_deref().unwrap_or(record), &mut self.new_cell)?;
        self.cursor.append(pager, &self.new_cell)
    }

    /// On an interior page, the cell takes over the child of the one that it replaces.
    fn put_new_cell(&mut self, pager: &mut Pager, replaces: bool) -> Result<()> {
        let Level { node, index } = self.cursor.top();
        if !node.kind.leaf {
            self.new_cell = cell::with_child(node.child(*index)?, &self.new_cell);
        }
        self.cursor.splice(pager, replaces, Some(&self.new_cell))
    }

    /// Deletes the entry with that whole unique key, and returns whether there was one.
    pub(crate) fn delete(&mut self, pager: &mut Pager, key: &[ValueRef<'_>]) -> Result<bool> {
        if !self.find_place(pager, key)? {
            return Ok(false);
        }
        if self.cursor.top().node.kind.leaf {
            self.cursor.free_overflow(pager)?;
            self.cursor.splice(pager, true, None)?;
        } else {
            self.replace_with_predecessor(pager, key)?;
        }
        Ok(true)
    }

    /// An interior page needs its entry to divide two children. The entry before it, which is in a
    /// leaf, does that equally well.
    fn replace_with_predecessor(&mut self, pager: &mut Pager, key: &[ValueRef<'_>]) -> Result<()> {
        self.cursor.step(pager, TreeKind::Index, Direction::Backward)?;
        let Level { node, index } = self.cursor.top();
        node.cell_bytes(*index)?.clone_into(&mut self.new_cell);
        self.cursor.splice(pager, true, None)?;
        // That may have joined pages, and moved the entry.
        if !self.find_place(pager, key)? {
            return Err(self.cursor.root().damaged("its entries are out of order"));
        }
        self.cursor.free_overflow(pager)?;
        self.put_new_cell(pager, true)
    }
}
