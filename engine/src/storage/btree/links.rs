//! The links between pages as an auto-vacuum file's pointer maps list them, and moving a page.

use crate::Result;
use crate::storage::node::cell::{self, LINK_SIZE};
use crate::storage::node::{Node, NodeKind};
use crate::storage::page::{PageNumber, write_u32};
use crate::storage::pager::Pager;
use crate::storage::pointer_map::Role;

impl Pager {
    /// Notes that the page `parent` has these cells, and so the links in them.
    pub(super) fn note_links(
        &mut self,
        parent: PageNumber,
        kind: NodeKind,
        cells: &[&[u8]],
        right_child: Option<PageNumber>,
    ) -> Result<()> {
        for bytes in cells {
            if !kind.leaf {
                self.set_role(cell::split_child(bytes).0, Role::Child(parent))?;
            }
            if let Some(first) = cell::overflow_of(kind, bytes, self.format().usable_size) {
                self.set_role(first, Role::FirstOverflow(parent))?;
            }
        }
        right_child.map_or(Ok(()), |child| self.set_role(child, Role::Child(parent)))
    }

    /// Moves a page of a tree, other than its root, to an unused one.
    pub(in crate::storage) fn move_page(&mut self, from: PageNumber, to: PageNumber) -> Result<()> {
        let role = self.role(from)?;
        let (parent, offset) = match role {
            Role::Child(parent) => (parent, self.node(parent)?.link_to_child(from)?),
            Role::FirstOverflow(parent) => (parent, self.node(parent)?.link_to_overflow(from)?),
            Role::LaterOverflow(parent) => {
                let next = PageNumber::read_link(&self.page(self.check_link(parent)?)?, 0);
                (parent, (next == Some(from)).then_some(0))
            }
            Role::Root | Role::Free => (from, None),
        };
        let Some(offset) = offset else {
            return Err(from.damaged("its entry in the pointer map is wrong"));
        };
        write_u32(self.page_mut(parent)?, offset, to.0);
        self.copy_page(from, to, role)
    }

    /// The caller must tell the schema.
    pub(in crate::storage) fn move_root(&mut self, from: PageNumber, to: PageNumber) -> Result<()> {
        self.copy_page(from, to, Role::Root)
    }

    fn copy_page(&mut self, from: PageNumber, to: PageNumber, role: Role) -> Result<()> {
        self.note_change_of_any_tree();
        self.set_role(to, role)?;
        let page = self.page(from)?;
        self.blank_page(to)?.copy_from_slice(&page);
        if let Role::Root | Role::Child(_) = role {
            let node = self.node(to)?;
            return self.note_links(to, node.kind, &node.cells()?, node.right_child());
        }
        let next = PageNumber::read_link(&page, 0);
        next.map_or(Ok(()), |next| self.set_role(next, Role::LaterOverflow(to)))
    }
}

impl Node {
    /// Where on the page the link to that child is.
    fn link_to_child(&self, child: PageNumber) -> Result<Option<usize>> {
        for index in 0..=self.count {
            if self.child(index)? == child {
                return self.child_offset(index).map(Some);
            }
        }
        Ok(None)
    }

    fn link_to_overflow(&self, first: PageNumber) -> Result<Option<usize>> {
        for index in 0..self.count {
            let cell = self.cell(index)?;
            if cell.overflow == Some(first) {
                return Ok(Some(cell.extent.end - LINK_SIZE));
            }
        }
        Ok(None)
    }
}
