//! Changing a page's cells, and the splits and joins that may follow.

use std::ops::Range;

use super::TreeKind;
use crate::Result;
use crate::storage::node::{Level, Node, NodeKind, cell, footprint, total_footprint};
use crate::storage::page::PageNumber;
use crate::storage::pager::Pager;
use crate::storage::pointer_map::Role;

/// The cells of one or two neighbouring pages, about to be dealt out again.
struct Run<'a> {
    kind: NodeKind,
    cells: Vec<&'a [u8]>,
    right_child: Option<PageNumber>,
    /// The run ends the tree and has grown at its end, so its left pages won't grow again.
    appended: bool,
}

/// Replaces the cells `removed` of a page with `added`. `path` leads from the root to its parent.
/// Returns whether that page is the only one that changed.
pub(super) fn splice(
    pager: &mut Pager,
    path: &[Level],
    number: PageNumber,
    removed: Range<usize>,
    added: &[&[u8]],
) -> Result<bool> {
    if pager.format().has_pointer_maps() {
        let kind = pager.node(number)?.kind;
        pager.note_links(number, kind, added, None)?;
    }
    let mut node = pager.node_mut(number)?;
    if let (1, [cell]) = (removed.len(), added)
        && node.try_overwrite(removed.start, cell)?
    {
        return Ok(true);
    }
    if removed.end > node.count {
        return Err(number.damaged("it is in a tree twice"));
    }
    let mut node = node.packed()?;
    let gap_before = node.gap();
    removed.clone().try_for_each(|_| node.remove(removed.start))?;
    if total_footprint(added) > node.gap() {
        split(pager, path, number, removed.start, added)?;
        return Ok(false);
    }
    for (index, cell) in (removed.start..).zip(added) {
        node.insert(index, cell);
    }
    let shrunk = node.gap() > gap_before;
    if shrunk && path.is_empty() && node.count == 0 && !node.kind.leaf {
        collapse_root(pager, number)?;
    } else if shrunk && !path.is_empty() && node.gap() > node.capacity() * 2 / 3 {
        join(pager, path, number)?;
    } else {
        return Ok(true);
    }
    Ok(false)
}

fn split(
    pager: &mut Pager,
    path: &[Level],
    number: PageNumber,
    at: usize,
    added: &[&[u8]],
) -> Result<()> {
    let node = pager.node(number)?;
    let appended = at == node.count && path.iter().all(Level::is_at_end);
    if let (Some(parent), [cell], true) = (path.last(), added, appended)
        && node.kind == NodeKind::leaf_of(TreeKind::Table)
        && node.count > 0
    {
        let new = pager.allocate_page()?;
        pager.write_node(new, node.kind, &[cell], None)?;
        let divider = cell::table_divider(number, node.rowid(node.count - 1)?);
        return relink(pager, path, parent.index..parent.index, &[divider], new);
    }
    let mut cells = node.cells()?;
    cells.splice(at..at, added.iter().copied());
    let run = Run { kind: node.kind, cells, right_child: node.right_child(), appended };
    if let Some(parent) = path.last() {
        return deal_out(pager, path, parent.index, vec![number], &run);
    }
    let child = pager.allocate_page()?;
    pager.write_node(number, NodeKind { leaf: false, ..node.kind }, &[], Some(child))?;
    let root = Level { node: pager.node(number)?, index: 0 };
    deal_out(pager, &[root], 0, vec![child], &run)
}

/// Pools a page's cells with a neighbour's. They end on one page if they fit, or else evenly on two.
fn join(pager: &mut Pager, path: &[Level], number: PageNumber) -> Result<()> {
    let Level { node: parent, index } = path.last().expect("only a page with a parent is joined");
    if parent.count == 0 {
        return collapse_root(pager, parent.number);
    }
    let first = index.saturating_sub(1);
    let neighbour = parent.child(if *index == 0 { 1 } else { first })?;
    let (node, neighbour) = (pager.node(number)?, pager.child_node(neighbour, parent.kind.tree)?);
    if node.kind != neighbour.kind || node.number == neighbour.number {
        return Err(parent.number.damaged("its children don't belong together"));
    }
    let (left, right) = if *index == 0 { (node, neighbour) } else { (neighbour, node) };
    let between = lowered_divider(&left, parent.cell_bytes(first)?);
    let mut cells = left.cells()?;
    cells.extend(between.as_deref());
    cells.extend(right.cells()?);
    let run = Run { kind: left.kind, cells, right_child: right.right_child(), appended: false };
    deal_out(pager, path, first, vec![left.number, right.number], &run)
}

/// The parent's cell between two pages, as a cell of theirs. A table's leaves have no use for it.
fn lowered_divider(left: &Node, divider: &[u8]) -> Option<Vec<u8>> {
    let (_, rest) = cell::split_child(divider);
    match left.right_child() {
        Some(child) => Some(cell::with_child(child, rest)),
        None => (left.kind.tree == TreeKind::Index).then(|| rest.to_vec()),
    }
}

/// Moves the only child of a root into it. Page 1 is smaller than the others, so that may have to wait.
fn collapse_root(pager: &mut Pager, number: PageNumber) -> Result<()> {
    let root = pager.node(number)?;
    let child = pager.node(pager.check_link(root.child(0)?)?)?;
    let cells = child.cells()?;
    if total_footprint(&cells) <= child.kind.capacity(number, pager.format().usable_size) {
        pager.write_node(number, child.kind, &cells, child.right_child())?;
        pager.free_page(child.number)?;
    }
    Ok(())
}

/// Writes a run to as many pages as it needs, in place of the parent's children `pages`, which
/// start at its child `first`.
fn deal_out(
    pager: &mut Pager,
    path: &[Level],
    first: usize,
    mut pages: Vec<PageNumber>,
    run: &Run<'_>,
) -> Result<()> {
    let old_dividers = first..first + pages.len() - 1;
    let groups = run.partition(run.kind.capacity(pages[0], pager.format().usable_size));
    while pages.len() < groups.len() {
        pages.push(pager.allocate_page()?);
    }
    for unused in pages.split_off(groups.len()) {
        pager.free_page(unused)?;
    }
    let mut dividers = Vec::new();
    for (position, (group, &number)) in groups.iter().zip(&pages).enumerate() {
        let mut right_child = run.right_child;
        if position + 1 < groups.len() {
            let divider;
            (divider, right_child) = run.divider_after(group, number)?;
            dividers.push(divider);
        }
        pager.write_node(number, run.kind, &run.cells[group.clone()], right_child)?;
    }
    relink(pager, path, old_dividers, &dividers, pages[pages.len() - 1])
}

/// Replaces some of the parent's cells, and the child to their right.
fn relink(
    pager: &mut Pager,
    path: &[Level],
    removed: Range<usize>,
    dividers: &[Vec<u8>],
    last_child: PageNumber,
) -> Result<()> {
    let (parent, path) = path.split_last().expect("the pages have a parent");
    pager.node_mut(parent.node.number)?.set_child(removed.end, last_child)?;
    pager.set_role(last_child, Role::Child(parent.node.number))?;
    let dividers: Vec<_> = dividers.iter().map(Vec::as_slice).collect();
    splice(pager, path, parent.node.number, removed, &dividers).map(drop)
}

impl Run<'_> {
    /// Whether the cell between two pages leaves them for the parent.
    fn raises_cells(&self) -> bool {
        self.kind != NodeKind::leaf_of(TreeKind::Table)
    }

    /// Fills pages from the left, and then evens them out from the right.
    fn partition(&self, capacity: usize) -> Vec<Range<usize>> {
        let (mut groups, mut start, mut size) = (Vec::new(), 0, 0);
        for (index, cell) in self.cells.iter().enumerate() {
            size += footprint(cell);
            if size > capacity {
                groups.push(start..index);
                (start, size) =
                    if self.raises_cells() { (index + 1, 0) } else { (index, footprint(cell)) };
            }
        }
        groups.push(start..self.cells.len());
        for position in (1..groups.len()).rev() {
            let moved = self.cells_to_move(&groups[position - 1], &groups[position]);
            groups[position - 1].end -= moved;
            groups[position].start -= moved;
        }
        groups
    }

    fn cells_to_move(&self, left: &Range<usize>, right: &Range<usize>) -> usize {
        let size = |group: &Range<usize>| total_footprint(&self.cells[group.clone()]);
        let (mut left_size, mut right_size) = (size(left), size(right));
        let keeps_moving = |moved: &usize| {
            let needed = right_size == 0;
            left_size -= footprint(self.cells[left.end - moved]);
            right_size += footprint(self.cells[right.start - moved]);
            needed || (!self.appended && right_size <= left_size)
        };
        (1..left.len()).take_while(keeps_moving).count()
    }

    /// The parent's cell for a page that isn't the last, and that page's right child.
    fn divider_after(
        &self,
        group: &Range<usize>,
        number: PageNumber,
    ) -> Result<(Vec<u8>, Option<PageNumber>)> {
        if !self.raises_cells() {
            let rowid = cell::rowid_of(self.cells[group.end - 1], true);
            let rowid = rowid.ok_or_else(|| number.damaged("a row has no rowid"))?;
            return Ok((cell::table_divider(number, rowid), None));
        }
        let raised = self.cells[group.end];
        if self.kind.leaf {
            return Ok((cell::with_child(number, raised), None));
        }
        let (child, rest) = cell::split_child(raised);
        Ok((cell::with_child(number, rest), Some(child)))
    }
}
