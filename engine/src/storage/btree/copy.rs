//! Copying a tree into another database, where its pages come out full and in order.
//!
//! The entries keep their order and their bytes. None is compared or decoded, so a copy needs no
//! collation and no function.

use super::cursor::Cursor;
use super::{MAX_DEPTH, TreeKind};
use crate::Result;
use crate::storage::node::Node;
use crate::storage::page::PageNumber;
use crate::storage::pager::Pager;

/// One tree on its way to an empty one.
pub(crate) struct TreeCopy<'a> {
    pub(crate) from: PageNumber,
    pub(crate) to: PageNumber,
    /// Whether a table's rows get the rowids 1, 2, 3 and so on.
    pub(crate) renumbers: bool,
    /// Called for each entry. Its error ends the copy.
    pub(crate) watch: &'a dyn Fn() -> Result<()>,
}

struct Copier<'a> {
    copy: &'a TreeCopy<'a>,
    source: &'a mut Pager,
    target: &'a mut Pager,
    end: Cursor,
    /// A walk can't enter more pages than there are, unless damage has linked one in twice.
    pages_left: u32,
    last_rowid: Option<i64>,
    row_count: i64,
    payload: Vec<u8>,
    new_cell: Vec<u8>,
}

impl Pager {
    pub(crate) fn tree_kind(&mut self, root: PageNumber) -> Result<TreeKind> {
        Ok(self.node(root)?.kind.tree)
    }

    /// Both databases must have the same encoding, and both trees be of the same kind.
    pub(crate) fn copy_tree(&mut self, target: &mut Self, copy: &TreeCopy<'_>) -> Result<()> {
        let root = self.node(copy.from)?;
        let mut copier = Copier {
            copy,
            end: Cursor::new(copy.to, root.kind.tree),
            pages_left: self.page_count(),
            source: self,
            target,
            last_rowid: None,
            row_count: 0,
            payload: Vec::new(),
            new_cell: Vec::new(),
        };
        copier.copy_page(&root, 0)
    }
}

impl Copier<'_> {
    fn copy_page(&mut self, node: &Node, depth: usize) -> Result<()> {
        if depth >= MAX_DEPTH || self.pages_left == 0 {
            return Err(node.number.damaged("it is in a tree twice"));
        }
        self.pages_left -= 1;
        for index in 0..=node.count {
            if !node.kind.leaf {
                let child = self.source.child_node(node.child(index)?, node.kind.tree)?;
                self.copy_page(&child, depth + 1)?;
            }
            if index < node.count && node.kind.has_entries() {
                self.copy_entry(node, index)?;
            }
        }
        Ok(())
    }

    fn copy_entry(&mut self, node: &Node, index: usize) -> Result<()> {
        (self.copy.watch)()?;
        let (cell, mut rowid) = (node.cell(index)?, None);
        if node.kind.tree == TreeKind::Table {
            if self.last_rowid.replace(cell.rowid) >= Some(cell.rowid) {
                return Err(node.number.damaged("rowids are out of order"));
            }
            self.row_count += 1;
            rowid = Some(if self.copy.renumbers { self.row_count } else { cell.rowid });
        }
        let mut payload = node.bytes(&cell.local);
        if cell.overflow.is_some() {
            self.source.read_payload(node, &cell, &mut self.payload)?;
            payload = &self.payload;
        }
        self.target.make_cell(rowid, payload, &mut self.new_cell)?;
        self.end.append(self.target, &self.new_cell)
    }
}
