//! Moving about in a tree: what the two kinds of cursor have in common.
//!
//! A cursor holds the pages from the root to its entry. They are immutable, so it can always show
//! that entry. If the tree has been written since, the cursor is *stale*, and finds its way by key.

use super::{MAX_DEPTH, TreeKind, balance};
use crate::Result;
use crate::storage::node::cell::Cell;
use crate::storage::node::search::Seek;
use crate::storage::node::{Level, NodeKind};
use crate::storage::page::PageNumber;
use crate::storage::pager::Pager;
use crate::storage::utf16;
use crate::value::TextEncoding;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Forward,
    Backward,
}

impl Direction {
    pub(super) fn beyond(self) -> Seek {
        if self == Self::Forward { Seek::After } else { Seek::Before }
    }
}

pub(super) struct Cursor {
    root: PageNumber,
    tree: TreeKind,
    path: Vec<Level>,
    generation: u64,
    pub(super) on_entry: bool,
    pub(super) cell: Cell,
    /// The entry's record, if it isn't simply on its page and has been read.
    buffer: Vec<u8>,
    buffered: bool,
    /// A scan can't enter more pages than there are, unless damage has linked one in twice.
    pages_entered: u64,
    direction: Direction,
}

impl Cursor {
    pub(super) fn new(root: PageNumber, tree: TreeKind) -> Self {
        Self {
            root,
            tree,
            path: Vec::new(),
            generation: 0,
            on_entry: false,
            cell: Cell::default(),
            buffer: Vec::new(),
            buffered: false,
            pages_entered: 0,
            direction: Direction::Forward,
        }
    }

    #[inline]
    pub(super) fn is_fresh(&self, pager: &Pager) -> bool {
        self.generation == pager.tree_generation(self.root)
    }

    #[inline]
    pub(super) fn top(&self) -> &Level {
        self.path.last().expect("the cursor is in the tree")
    }

    #[inline]
    pub(super) fn top_mut(&mut self) -> &mut Level {
        self.path.last_mut().expect("the cursor is in the tree")
    }

    /// The leaf that the cursor was last in, if it is still good and has cells.
    #[inline]
    pub(super) fn last_leaf(&self, pager: &Pager) -> Option<&Level> {
        self.path
            .last()
            .filter(|top| top.node.kind.leaf && top.node.count > 0 && self.is_fresh(pager))
    }

    #[inline]
    pub(super) fn is_in_rightmost_page(&self) -> bool {
        self.path.iter().rev().skip(1).all(Level::is_at_end)
    }

    /// Goes back to the root, on no entry.
    #[inline]
    pub(super) fn restart(&mut self, pager: &mut Pager) -> Result<()> {
        (self.on_entry, self.pages_entered) = (false, 0);
        self.path.truncate(self.is_fresh(pager).into());
        if self.path.is_empty() {
            let node = pager.node(self.root)?;
            if node.kind.tree != self.tree {
                return Err(self.root.damaged("it is the root of another kind of tree"));
            }
            self.path.push(Level { node, index: 0 });
            self.generation = pager.tree_generation(self.root);
        }
        Ok(())
    }

    /// Enters the child that the last page points to, unless that page is a leaf.
    #[inline(always)]
    pub(super) fn enter_child(&mut self, pager: &mut Pager) -> Result<bool> {
        if self.top().node.kind.leaf { Ok(false) } else { self.descend(pager).map(|()| true) }
    }

    fn descend(&mut self, pager: &mut Pager) -> Result<()> {
        let Level { node, index } = self.top();
        let number = node.child(*index)?;
        self.pages_entered += 1;
        if self.path.len() >= MAX_DEPTH || self.pages_entered > pager.page_count().into() {
            return Err(number.damaged("it is in a tree twice"));
        }
        self.path.push(Level { node: pager.child_node(number, self.tree)?, index: 0 });
        Ok(())
    }

    /// Goes to the entry with which a scan in that direction begins.
    pub(super) fn start(&mut self, pager: &mut Pager, direction: Direction) -> Result<bool> {
        self.restart(pager)?;
        let top = self.top_mut();
        top.index = if direction == Direction::Forward { 0 } else { top.node.count };
        self.leave_gap(pager, direction)
    }

    /// Steps from the gap that a seek found to the entry that it wants.
    #[inline]
    pub(super) fn finish_seek(&mut self, pager: &mut Pager, seek: Seek) -> Result<bool> {
        self.pages_entered = 0;
        let backward = matches!(seek, Seek::AtOrBefore | Seek::Before);
        self.leave_gap(pager, if backward { Direction::Backward } else { Direction::Forward })
    }

    /// Moves a fresh cursor from one entry to the next. `tree` is its own kind, as a constant.
    #[inline(always)]
    pub(super) fn step(
        &mut self,
        pager: &mut Pager,
        tree: TreeKind,
        direction: Direction,
    ) -> Result<bool> {
        if direction != self.direction {
            (self.pages_entered, self.direction) = (0, direction);
        }
        if direction == Direction::Forward {
            let top = self.top_mut();
            top.index += 1;
            if top.node.kind.leaf && !top.is_at_end() {
                let cell = top.node.cell_of_kind(NodeKind::leaf_of(tree), top.index);
                self.on_entry = false;
                return self.take_up(pager, tree, cell?);
            }
        }
        self.leave_gap(pager, direction)
    }

    /// Moves from the gap or child at the last page's index to the nearest entry in `direction`.
    fn leave_gap(&mut self, pager: &mut Pager, direction: Direction) -> Result<bool> {
        (self.on_entry, self.direction) = (false, direction);
        let forward = direction == Direction::Forward;
        let has_more = |level: &Level| if forward { !level.is_at_end() } else { level.index > 0 };
        loop {
            while self.enter_child(pager)? {
                let top = self.top_mut();
                top.index = if forward { 0 } else { top.node.count };
            }
            let Some(depth) = self.path.iter().rposition(has_more) else { return Ok(false) };
            self.path.truncate(depth + 1);
            let top = self.top_mut();
            top.index -= usize::from(!forward);
            if top.node.kind.has_entries() {
                return self.arrive(pager);
            }
            top.index += usize::from(forward);
        }
    }

    /// Takes up the cell at the last page's index.
    #[inline(always)]
    pub(super) fn arrive(&mut self, pager: &mut Pager) -> Result<bool> {
        let Level { node, index } = self.top();
        self.take_up(pager, self.tree, node.cell(*index)?)
    }

    /// An index entry is read whole at once: it is the only way back for a stale cursor, and by
    /// then its overflow pages may be gone.
    #[inline(always)]
    fn take_up(&mut self, pager: &mut Pager, tree: TreeKind, cell: Cell) -> Result<bool> {
        (self.cell, self.buffered) = (cell, false);
        if (tree == TreeKind::Index && self.cell.overflow.is_some())
            || pager.text_encoding() != TextEncoding::Utf8
        {
            self.read_whole_record(pager)?;
        }
        self.on_entry = true;
        Ok(true)
    }

    pub(super) fn read_whole_record(&mut self, pager: &mut Pager) -> Result<()> {
        let top = self.path.last().expect("the cursor is in the tree");
        pager.read_payload(&top.node, &self.cell, &mut self.buffer)?;
        if pager.text_encoding() != TextEncoding::Utf8 {
            self.buffer = utf16::record_to_utf8(&self.buffer, pager.text_encoding())?;
        }
        self.buffered = true;
        Ok(())
    }

    /// Shows `record` as the entry's.
    pub(super) fn substitute_record(&mut self, record: &[u8]) {
        record.clone_into(&mut self.buffer);
        self.buffered = true;
    }

    #[inline]
    pub(super) fn has_whole_record(&self) -> bool {
        !self.on_entry || self.buffered || self.cell.overflow.is_none()
    }

    /// As much of the entry's record as is at hand.
    #[inline]
    pub(super) fn record(&self) -> &[u8] {
        match (self.on_entry, self.buffered) {
            (false, _) => &[],
            (true, true) => &self.buffer,
            (true, false) => self.top().node.bytes(&self.cell.local),
        }
    }

    pub(super) fn root(&self) -> PageNumber {
        self.root
    }

    /// Removes the cell at the last page's index if `removes`, and puts `added` there.
    pub(super) fn splice(
        &mut self,
        pager: &mut Pager,
        removes: bool,
        added: Option<&[u8]>,
    ) -> Result<()> {
        let (number, index) = self.leave_to_write(pager);
        let removed = index..index + usize::from(removes);
        if balance::splice(pager, &self.path, number, removed, added.as_slice())? {
            self.reenter(pager, number, index)?;
        }
        Ok(())
    }

    /// Puts a leaf's cell after all others. The cursor must have done nothing else.
    pub(super) fn append(&mut self, pager: &mut Pager, cell: &[u8]) -> Result<()> {
        if self.last_leaf(pager).is_none() {
            self.restart(pager)?;
        }
        loop {
            let top = self.top_mut();
            top.index = top.node.count;
            if !self.enter_child(pager)? {
                return self.splice(pager, false, Some(cell));
            }
        }
    }

    /// Replaces the record of a fresh cursor's entry, which is all on its page, with one as long.
    pub(super) fn overwrite(&mut self, pager: &mut Pager, record: &[u8]) -> Result<()> {
        let (number, index) = self.leave_to_write(pager);
        pager.page_mut(number)?[self.cell.local.clone()].copy_from_slice(record);
        self.reenter(pager, number, index)
    }

    /// Goes back to a page that this cursor has written, and that is the only one to have changed.
    #[inline(always)]
    fn reenter(&mut self, pager: &mut Pager, number: PageNumber, index: usize) -> Result<()> {
        self.path.push(Level { node: pager.node(number)?, index });
        self.generation = pager.tree_generation(self.root);
        Ok(())
    }

    /// Leaves the last page, in order to write it. Letting go of it first spares a copy.
    #[inline(always)]
    fn leave_to_write(&mut self, pager: &mut Pager) -> (PageNumber, usize) {
        self.on_entry = false;
        pager.note_tree_change(self.root);
        let Level { node, index } = self.path.pop().expect("the cursor is in the tree");
        (node.number, index)
    }

    /// Frees the overflow pages of the cell at the last page's index.
    #[inline]
    pub(super) fn free_overflow(&self, pager: &mut Pager) -> Result<()> {
        let Level { node, index } = self.top();
        pager.free_overflow(&node.cell(*index)?)
    }
}
