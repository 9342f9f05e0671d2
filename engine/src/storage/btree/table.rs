//! Cursors on tables, which are keyed by rowid.

use std::cmp::Ordering;

use super::TreeKind;
use super::cursor::{Cursor, Direction};
use crate::Result;
use crate::storage::node::Level;
use crate::storage::node::search::{Seek, gap_at, search_rowids};
use crate::storage::page::PageNumber;
use crate::storage::pager::Pager;

/// A record without fields.
const EMPTY_RECORD: [u8; 1] = [1];

/// A position in a table. Each move returns whether the cursor is on a row. It keeps showing that
/// row as it found it, and moves on from its rowid, whatever is written or rolled back meanwhile.
/// Keep a cursor for many calls: seeks and inserts near the last one are cheap.
pub(crate) struct TableCursor {
    cursor: Cursor,
    new_cell: Vec<u8>,
}

impl TableCursor {
    pub(crate) fn new(root: PageNumber) -> Self {
        Self { cursor: Cursor::new(root, TreeKind::Table), new_cell: Vec::new() }
    }

    pub(crate) fn first(&mut self, pager: &mut Pager) -> Result<bool> {
        self.cursor.start(pager, Direction::Forward)
    }

    pub(crate) fn last(&mut self, pager: &mut Pager) -> Result<bool> {
        self.seek(pager, i64::MAX, Seek::AtOrBefore)
    }

    #[inline(always)]
    pub(crate) fn next(&mut self, pager: &mut Pager) -> Result<bool> {
        self.step(pager, Direction::Forward)
    }

    pub(crate) fn previous(&mut self, pager: &mut Pager) -> Result<bool> {
        self.step(pager, Direction::Backward)
    }

    #[inline(always)]
    fn step(&mut self, pager: &mut Pager, direction: Direction) -> Result<bool> {
        if !self.cursor.on_entry {
            return Ok(false);
        }
        let from = self.rowid();
        let found = if self.cursor.is_fresh(pager) {
            self.cursor.step(pager, TreeKind::Table, direction)?
        } else {
            self.seek(pager, from, direction.beyond())?
        };
        let in_order =
            if direction == Direction::Forward { from < self.rowid() } else { from > self.rowid() };
        if found && !in_order {
            return Err(self.cursor.top().node.number.damaged("rowids are out of order"));
        }
        Ok(found)
    }

    pub(crate) fn seek(&mut self, pager: &mut Pager, rowid: i64, seek: Seek) -> Result<bool> {
        self.find_gap(pager, rowid, seek)?;
        match seek {
            Seek::Equal => Ok(self.is_before(rowid)? && self.cursor.arrive(pager)?),
            _ => self.cursor.finish_seek(pager, seek),
        }
    }

    #[inline]
    fn is_on(&self, pager: &Pager, rowid: i64) -> bool {
        self.cursor.on_entry && self.rowid() == rowid && self.cursor.is_fresh(pager)
    }

    /// Goes to the gap in a leaf where the rows that `seek` passes end.
    fn find_gap(&mut self, pager: &mut Pager, rowid: i64, seek: Seek) -> Result<()> {
        self.cursor.on_entry = false;
        if let Some(index) = self.nearby_gap(pager, rowid, seek)? {
            self.cursor.top_mut().index = index;
            return Ok(());
        }
        self.cursor.restart(pager)?;
        loop {
            let Level { node, index } = self.cursor.top_mut();
            *index = search_rowids(node, rowid, seek)?;
            if !self.cursor.enter_child(pager)? {
                return Ok(());
            }
        }
    }

    /// The gap, if it is sure to be in the leaf that the cursor was last in.
    #[inline]
    fn nearby_gap(&self, pager: &Pager, rowid: i64, seek: Seek) -> Result<Option<usize>> {
        let Some(Level { node, index }) = self.cursor.last_leaf(pager) else { return Ok(None) };
        let here = (*index).min(node.count - 1);
        let (ordering, next) = (node.rowid(here)?.cmp(&rowid), here + 1);
        let is_inside = match ordering {
            Ordering::Equal => return Ok(Some(gap_at(here, seek))),
            Ordering::Greater => rowid >= node.rowid(0)?,
            Ordering::Less if next < node.count && node.rowid(next)? == rowid => {
                return Ok(Some(gap_at(next, seek)));
            }
            Ordering::Less => next < node.count && rowid <= node.rowid(node.count - 1)?,
        };
        if is_inside {
            return search_rowids(node, rowid, seek).map(Some);
        }
        Ok((ordering.is_lt() && self.cursor.is_in_rightmost_page()).then_some(node.count))
    }

    /// Whether the row after the gap is this one.
    #[inline]
    fn is_before(&self, rowid: i64) -> Result<bool> {
        let top = self.cursor.top();
        Ok(!top.is_at_end() && top.node.rowid(top.index)? == rowid)
    }

    #[inline]
    pub(crate) fn rowid(&self) -> i64 {
        self.cursor.cell.rowid
    }

    /// The row's whole record. Reads its overflow pages on first use; if the row has been changed
    /// before that, this is its new record, and if it has been deleted, a record without fields.
    #[inline]
    pub(crate) fn record(&mut self, pager: &mut Pager) -> Result<&[u8]> {
        if !self.has_whole_record() {
            self.read_overflow(pager)?;
        }
        Ok(self.cursor.record())
    }

    fn read_overflow(&mut self, pager: &mut Pager) -> Result<()> {
        if self.cursor.is_fresh(pager) {
            return self.cursor.read_whole_record(pager);
        }
        let mut fresh = Self::new(self.cursor.root());
        let exists = fresh.seek(pager, self.rowid(), Seek::Equal)?;
        self.cursor.substitute_record(if exists { fresh.record(pager)? } else { &EMPTY_RECORD });
        Ok(())
    }

    /// As much of the record as is at hand: a prefix if it overflows and `record` wasn't called.
    #[inline]
    pub(crate) fn record_prefix(&self) -> &[u8] {
        self.cursor.record()
    }

    /// Whether `record_prefix` is the whole record.
    #[inline]
    pub(crate) fn has_whole_record(&self) -> bool {
        self.cursor.has_whole_record()
    }

    /// Inserts or overwrites. The cursor is then on no row.
    pub(crate) fn insert(&mut self, pager: &mut Pager, rowid: i64, record: &[u8]) -> Result<()> {
        let converted = pager.record_to_store(record)?;
        let record = converted.as_deref().unwrap_or(record);
        let cell = &self.cursor.cell;
        if self.is_on(pager, rowid) && cell.overflow.is_none() && cell.local.len() == record.len() {
            return self.cursor.overwrite(pager, record);
        }
        let exists = self.prepare_to_replace(pager, rowid)?;
        pager.make_cell(Some(rowid), record, &mut self.new_cell)?;
        self.cursor.splice(pager, exists, Some(&self.new_cell))
    }

    /// Returns whether the row existed. The cursor is then on no row.
    pub(crate) fn delete(&mut self, pager: &mut Pager, rowid: i64) -> Result<bool> {
        let exists = self.prepare_to_replace(pager, rowid)?;
        if exists {
            self.cursor.splice(pager, true, None)?;
        }
        Ok(exists)
    }

    /// Goes to the row's place. If it exists, frees its overflow pages and returns `true`.
    fn prepare_to_replace(&mut self, pager: &mut Pager, rowid: i64) -> Result<bool> {
        if self.is_on(pager, rowid) {
            self.cursor.on_entry = false;
            return pager.free_overflow(&self.cursor.cell).map(|()| true);
        }
        self.find_gap(pager, rowid, Seek::Equal)?;
        let exists = self.is_before(rowid)?;
        if exists {
            self.cursor.free_overflow(pager)?;
        }
        Ok(exists)
    }
}
