//! The free list: a chain of *trunk* pages, each of which lists free *leaf* pages.

use std::ops::RangeInclusive;

use super::header::HeaderField;
use super::page::{PageNumber, read_u32, write_u32};
use super::pager::Pager;
use super::pointer_map::Role;
use crate::Result;

const NEXT_TRUNK: usize = 0;
const LEAF_COUNT: usize = 4;
const LEAVES: usize = 8;
/// Old versions of SQLite call a trunk damaged if its last six entries are used.
const UNUSED_ENTRIES: usize = 6;

pub(super) struct Trunk<'a> {
    bytes: &'a [u8],
    pub(super) leaf_count: usize,
}

impl<'a> Trunk<'a> {
    pub(super) fn parse(number: PageNumber, bytes: &'a [u8], usable_size: usize) -> Result<Self> {
        let leaf_count = read_u32(bytes, LEAF_COUNT) as usize;
        if leaf_count > capacity(usable_size) {
            return Err(number.damaged("freelist leaf count too big"));
        }
        Ok(Self { bytes, leaf_count })
    }

    pub(super) fn next(&self) -> Option<PageNumber> {
        PageNumber::read_link(self.bytes, NEXT_TRUNK)
    }

    pub(super) fn leaf(&self, index: usize) -> PageNumber {
        PageNumber(read_u32(self.bytes, LEAVES + 4 * index))
    }
}

fn capacity(usable_size: usize) -> usize {
    (usable_size - LEAVES) / 4
}

impl Pager {
    /// Finds an unused page. The caller must write all of it.
    pub(super) fn allocate_page(&mut self) -> Result<PageNumber> {
        let Some(first) = self.first_trunk()? else { return self.grow() };
        let usable_size = self.format().usable_size;
        let bytes = self.page_mut(first)?;
        let trunk = Trunk::parse(first, bytes, usable_size)?;
        let number = if let Some(last) = trunk.leaf_count.checked_sub(1) {
            let leaf = trunk.leaf(last);
            write_u32(bytes, LEAF_COUNT, last as u32);
            self.check_link(leaf)?
        } else {
            let next = trunk.next();
            self.link_trunk(None, next)?;
            first
        };
        self.count_free_pages(-1)?;
        Ok(number)
    }

    pub(super) fn free_page(&mut self, number: PageNumber) -> Result<()> {
        self.check_link(number)?;
        self.count_free_pages(1)?;
        self.set_role(number, Role::Free)?;
        let first = self.first_trunk()?;
        if let Some(first) = first {
            let usable_size = self.format().usable_size;
            let bytes = self.page_mut(first)?;
            let leaf_count = Trunk::parse(first, bytes, usable_size)?.leaf_count;
            if leaf_count < capacity(usable_size) - UNUSED_ENTRIES {
                write_u32(bytes, LEAVES + 4 * leaf_count, number.0);
                write_u32(bytes, LEAF_COUNT, leaf_count as u32 + 1);
                return Ok(());
            }
        }
        self.write_trunk(number, first, &[])?;
        self.link_trunk(None, Some(number))
    }

    /// Takes off the list the pages in `wanted`, of which it must have `count`.
    pub(super) fn take_free_pages(
        &mut self,
        wanted: RangeInclusive<PageNumber>,
        mut count: usize,
    ) -> Result<()> {
        let usable_size = self.format().usable_size;
        let (mut previous, mut next) = (None, self.first_trunk()?);
        let mut trunks_left = self.header_field(HeaderField::FreePageCount)?;
        while count > 0 {
            let Some(number) = next.filter(|_| trunks_left > 0) else {
                return Err(wanted.start().damaged("the free list and the pointer map disagree"));
            };
            let page = self.page(self.check_link(number)?)?;
            let trunk = Trunk::parse(number, &page, usable_size)?;
            (next, trunks_left) = (trunk.next(), trunks_left - 1);
            // The last of them is the trunk.
            let pages = (0..trunk.leaf_count).map(|index| trunk.leaf(index)).chain([number]);
            let mut kept: Vec<_> = pages.filter(|page| !wanted.contains(page)).collect();
            let taken = trunk.leaf_count + 1 - kept.len();
            let successor = kept.pop();
            if taken > 0 {
                count = count.saturating_sub(taken);
                self.count_free_pages(-(taken as i32))?;
                successor.map_or(Ok(()), |successor| self.write_trunk(successor, next, &kept))?;
                self.link_trunk(previous, successor.or(next))?;
            }
            previous = successor.or(previous);
        }
        Ok(())
    }

    fn write_trunk(
        &mut self,
        number: PageNumber,
        next: Option<PageNumber>,
        leaves: &[PageNumber],
    ) -> Result<()> {
        let bytes = self.blank_page(self.check_link(number)?)?;
        write_u32(bytes, NEXT_TRUNK, next.map_or(0, |next| next.0));
        write_u32(bytes, LEAF_COUNT, leaves.len() as u32);
        for (index, leaf) in leaves.iter().enumerate() {
            write_u32(bytes, LEAVES + 4 * index, leaf.0);
        }
        Ok(())
    }

    /// Makes `next` follow a trunk, or be the first.
    fn link_trunk(&mut self, previous: Option<PageNumber>, next: Option<PageNumber>) -> Result<()> {
        let link = next.map_or(0, |next| next.0);
        match previous {
            Some(trunk) => self.page_mut(trunk).map(|bytes| write_u32(bytes, NEXT_TRUNK, link)),
            None => self.set_header_field(HeaderField::FirstFreeTrunk, link),
        }
    }

    pub(super) fn first_trunk(&mut self) -> Result<Option<PageNumber>> {
        match self.header_field(HeaderField::FirstFreeTrunk)? {
            0 => Ok(None),
            first => self.check_link(PageNumber(first)).map(Some),
        }
    }

    fn count_free_pages(&mut self, change: i32) -> Result<()> {
        let count = self.header_field(HeaderField::FreePageCount)?.checked_add_signed(change);
        match count.filter(|&count| count < self.page_count()) {
            Some(count) => self.set_header_field(HeaderField::FreePageCount, count),
            None => Err(PageNumber::SCHEMA_ROOT.damaged("the count of free pages is wrong")),
        }
    }
}
