//! B-trees, one for each table and each index.
//!
//! A *table* tree keeps its rows in the leaves, by rowid. An interior cell has only a child and the
//! largest rowid that the child may hold. An *index* tree keeps each entry once, so an interior cell
//! is itself an entry: the one that lies between two children.
//!
//! ```text
//! table:     [ 2 | 5 ]              index:     [ c | f ]
//!           /    |    \                       /    |    \
//!       [1 2] [4 5] [6 9]                 [a b] [d e] [g h]
//! ```
//!
//! Every write is one *splice*: some cells leave a page and others take their place. A page that
//! overflows is split, and one that falls below a third is joined with a neighbour. Either is again
//! a splice, in the parent.
//!
//! The invariants: all leaves are equally deep; only a root is ever empty; no splice moves a root.

mod balance;
mod copy;
mod cursor;
mod index;
mod links;
mod overflow;
mod table;

pub(crate) use super::node::TreeKind;
pub(crate) use super::node::search::Seek;
use super::node::{Node, NodeKind};
use super::page::{PageMap, PageNumber};
use super::pager::Pager;
use crate::Result;
pub(crate) use copy::TreeCopy;
pub(crate) use index::IndexCursor;
pub(super) use overflow::OverflowChain;
pub(crate) use table::TableCursor;

/// Deeper than any sound tree can be.
pub(super) const MAX_DEPTH: usize = 32;

impl Pager {
    pub(crate) fn create_tree(&mut self, kind: TreeKind) -> Result<PageNumber> {
        let root = self.allocate_root()?;
        self.note_tree_change(root);
        self.write_node(root, NodeKind::leaf_of(kind), &[], None)?;
        Ok(root)
    }

    /// Deletes every entry, and returns how many there were.
    pub(crate) fn clear_tree(&mut self, root: PageNumber) -> Result<u64> {
        self.note_tree_change(root);
        let top = self.node(root)?;
        if top.kind.leaf && top.count == 0 {
            return Ok(0);
        }
        let count = self.visit_tree(root, |pager, node| {
            for index in 0..node.count {
                pager.free_overflow(&node.cell(index)?)?;
            }
            if node.number == root { Ok(()) } else { pager.free_page(node.number) }
        })?;
        self.write_node(root, NodeKind::leaf_of(top.kind.tree), &[], None)?;
        Ok(count)
    }

    /// In an auto-vacuum file, another tree may get the root page. Its former one is returned.
    pub(crate) fn destroy_tree(&mut self, root: PageNumber) -> Result<Option<PageNumber>> {
        self.clear_tree(root)?;
        self.free_root(root)
    }

    pub(crate) fn count_entries(&mut self, root: PageNumber) -> Result<u64> {
        self.visit_tree(root, |_, _| Ok(()))
    }

    /// Calls `visit` once for each page of the tree, and returns the number of entries.
    fn visit_tree(
        &mut self,
        root: PageNumber,
        mut visit: impl FnMut(&mut Self, &Node) -> Result<()>,
    ) -> Result<u64> {
        let tree = self.node(root)?.kind.tree;
        let (mut pending, mut seen, mut count) = (vec![root], PageMap::default(), 0);
        while let Some(number) = pending.pop() {
            if seen.insert(number, ()).is_some() {
                return Err(number.damaged("it is in a tree twice"));
            }
            let node =
                if number == root { self.node(root)? } else { self.child_node(number, tree)? };
            if !node.kind.leaf {
                for index in 0..=node.count {
                    pending.push(node.child(index)?);
                }
            }
            count += if node.kind.has_entries() { node.count as u64 } else { 0 };
            visit(self, &node)?;
        }
        Ok(count)
    }

    #[inline(always)]
    pub(super) fn node(&mut self, number: PageNumber) -> Result<Node> {
        Node::parse(number, self.page(number)?, self.format().usable_size)
    }

    /// A page below the root of a tree of the given kind.
    #[inline(always)]
    fn child_node(&mut self, number: PageNumber, tree: TreeKind) -> Result<Node> {
        let node = self.node(self.check_link(number)?)?;
        if node.kind.tree != tree || node.count == 0 {
            return Err(number.damaged("it is empty, or belongs to another kind of tree"));
        }
        Ok(node)
    }

    #[inline]
    fn node_mut(&mut self, number: PageNumber) -> Result<Node<&mut [u8]>> {
        let usable_size = self.format().usable_size;
        Node::parse(number, self.page_mut(number)?, usable_size)
    }

    /// Replaces all that a page holds. The cells must fit.
    fn write_node(
        &mut self,
        number: PageNumber,
        kind: NodeKind,
        cells: &[&[u8]],
        right_child: Option<PageNumber>,
    ) -> Result<()> {
        let usable_size = self.format().usable_size;
        let bytes = match number {
            PageNumber::SCHEMA_ROOT => self.page_mut(number)?,
            _ => self.blank_page(number)?,
        };
        Node::build(number, bytes, usable_size, kind, cells, right_child);
        if self.format().has_pointer_maps() {
            self.note_links(number, kind, cells, right_child)?;
        }
        Ok(())
    }
}
