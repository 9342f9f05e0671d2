//! Overflow chains. Each page holds the number of the next, and then more of one payload.

use super::TreeKind;
use crate::limits::LengthLimit;
use crate::storage::node::Node;
use crate::storage::node::cell::{self, Cell, LINK_SIZE};
use crate::storage::page::{Page, PageNumber, read_u32, write_u32};
use crate::storage::pager::Pager;
use crate::storage::pointer_map::Role;
use crate::storage::varint;
use crate::{ErrorCode, Result, planted};

/// Walks a chain. The payload's length, not the links, says when to stop.
pub(crate) struct OverflowChain {
    /// Zero after the last page of a sound chain.
    pub(crate) next: PageNumber,
    remaining: usize,
}

/// A page of a chain.
pub(crate) struct OverflowPage {
    pub(crate) number: PageNumber,
    page: Page,
    length: usize,
}

impl OverflowChain {
    pub(crate) fn of(cell: &Cell, pager: &Pager) -> Result<Self> {
        let next = cell.overflow.unwrap_or(PageNumber(0));
        let remaining = cell.payload_length - cell.local.len();
        if remaining / pager.format().usable_size > pager.page_count() as usize {
            return Err(next.damaged("it starts a payload that is larger than the database"));
        }
        Ok(Self { next, remaining })
    }

    pub(crate) fn next_page(&mut self, pager: &mut Pager) -> Result<Option<OverflowPage>> {
        if self.remaining == 0 {
            return Ok(None);
        }
        let number = pager.check_link(self.next)?;
        let page = pager.page(number)?;
        let length = self.remaining.min(pager.format().usable_size - LINK_SIZE);
        (self.next, self.remaining) = (PageNumber(read_u32(&page, 0)), self.remaining - length);
        Ok(Some(OverflowPage { number, page, length }))
    }
}

impl Pager {
    /// Replaces `out` with the cell's whole payload.
    pub(in crate::storage) fn read_payload(
        &mut self,
        node: &Node,
        cell: &Cell,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let mut chain = OverflowChain::of(cell, self)?;
        out.clear();
        LengthLimit::MAX.reserve(out, cell.payload_length)?;
        out.extend_from_slice(node.bytes(&cell.local));
        while let Some(OverflowPage { page, length, .. }) = chain.next_page(self)? {
            out.extend_from_slice(&page[LINK_SIZE..][..length]);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn free_overflow(&mut self, cell: &Cell) -> Result<()> {
        if cell.overflow.is_none() || planted!(OverflowPagesLeak) {
            return Ok(());
        }
        let mut chain = OverflowChain::of(cell, self)?;
        while let Some(page) = chain.next_page(self)? {
            self.free_page(page.number)?;
        }
        Ok(())
    }

    /// Replaces `out` with a leaf cell: a table's if there is a rowid. Writes its overflow pages.
    #[inline]
    pub(super) fn make_cell(
        &mut self,
        rowid: Option<i64>,
        payload: &[u8],
        out: &mut Vec<u8>,
    ) -> Result<()> {
        if i32::try_from(payload.len()).is_err() {
            return Err(ErrorCode::TooBig.into());
        }
        out.clear();
        varint::append(payload.len() as u64, out);
        if let Some(rowid) = rowid {
            varint::append(rowid as u64, out);
        }
        let tree = if rowid.is_some() { TreeKind::Table } else { TreeKind::Index };
        let (local, rest) =
            payload.split_at(cell::local_length(tree, payload.len(), self.format().usable_size));
        out.extend_from_slice(local);
        if !rest.is_empty() {
            out.extend_from_slice(&self.write_chain(rest)?.0.to_be_bytes());
        }
        Ok(())
    }

    fn write_chain(&mut self, bytes: &[u8]) -> Result<PageNumber> {
        let first = self.allocate_page()?;
        let mut number = first;
        let mut pieces = bytes.chunks(self.format().usable_size - LINK_SIZE).peekable();
        while let Some(piece) = pieces.next() {
            let mut next = PageNumber(0);
            if pieces.peek().is_some() {
                next = self.allocate_page()?;
                self.set_role(next, Role::LaterOverflow(number))?;
            }
            let page = self.blank_page(number)?;
            write_u32(page, 0, next.0);
            page[LINK_SIZE..][..piece.len()].copy_from_slice(piece);
            number = next;
        }
        Ok(first)
    }
}
