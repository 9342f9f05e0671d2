//! Auto-vacuum files, which shrink: the pages at the end move into free ones, and the end is cut off.
//!
//! A root can't be moved like that, as only the schema links to it. So the roots are kept at the
//! front, without a gap. A new one displaces the page after the last, and the last takes the place
//! of one that is dropped.

use super::header::{AutoVacuum, HeaderField};
use super::page::PageNumber;
use super::pager::Pager;
use super::pointer_map::Role;
use crate::Result;

impl Pager {
    /// Needs a snapshot.
    pub(crate) fn auto_vacuum(&mut self) -> Result<AutoVacuum> {
        Ok(AutoVacuum::of(&self.page(PageNumber::SCHEMA_ROOT)?))
    }

    /// Sets the mode of a new file, or of one that has either kind of auto-vacuum and is to keep
    /// some. Needs the write lock.
    pub(crate) fn set_auto_vacuum(&mut self, mode: AutoVacuum) -> Result<()> {
        self.request_auto_vacuum(mode);
        if mode == AutoVacuum::None || !self.format().has_pointer_maps() {
            return Ok(());
        }
        let is_incremental = mode == AutoVacuum::Incremental;
        self.set_header_field(HeaderField::IncrementalVacuum, is_incremental.into())
    }

    /// Finds the page for a new root. The caller must write all of it.
    pub(super) fn allocate_root(&mut self) -> Result<PageNumber> {
        if !self.format().has_pointer_maps() {
            return self.allocate_page();
        }
        let mut root = PageNumber(self.largest_root()?.0 + 1);
        while !self.format().is_for_data(root) {
            root.0 += 1;
        }
        if root.0 > self.page_count() {
            root = self.grow()?;
        } else {
            self.vacate(root)?;
        }
        self.set_role(root, Role::Root)?;
        self.set_header_field(HeaderField::LargestRootPage, root.0)?;
        Ok(root)
    }

    fn vacate(&mut self, number: PageNumber) -> Result<()> {
        if self.role(number)? == Role::Free {
            return self.take_free_pages(number..=number, 1);
        }
        let free = self.allocate_page()?;
        self.move_page(number, free)
    }

    /// Frees the root of an empty tree. Returns the former root of the tree that has it now.
    pub(super) fn free_root(&mut self, root: PageNumber) -> Result<Option<PageNumber>> {
        if !self.format().has_pointer_maps() {
            return self.free_page(root).map(|()| None);
        }
        let last = self.largest_root()?;
        if root > last {
            return Err(root.damaged("it is a root, and comes after the largest"));
        }
        if root != last {
            self.move_root(last, root)?;
        }
        self.free_page(last)?;
        self.set_header_field(HeaderField::LargestRootPage, self.data_page_before(last).0)?;
        Ok((root != last).then_some(last))
    }

    fn largest_root(&mut self) -> Result<PageNumber> {
        match PageNumber(self.header_field(HeaderField::LargestRootPage)?) {
            PageNumber::SCHEMA_ROOT => Ok(PageNumber::SCHEMA_ROOT),
            root => self.check_role(root, Role::Root).map(|()| root),
        }
    }

    fn data_page_before(&self, number: PageNumber) -> PageNumber {
        let mut earlier = (2..number.0).rev().map(PageNumber);
        earlier.find(|&it| self.format().is_for_data(it)).unwrap_or(PageNumber::SCHEMA_ROOT)
    }

    /// Shortens an auto-vacuum file by up to `most` of its free pages, and returns how many that
    /// were. Needs the write lock.
    pub(crate) fn release_free_pages(&mut self, most: u32) -> Result<u32> {
        if !self.format().has_pointer_maps() {
            return Ok(0);
        }
        let count = self.header_field(HeaderField::FreePageCount)?.min(most);
        if count == 0 {
            return Ok(0);
        }
        let end = PageNumber(self.page_count());
        let (mut last, mut in_use) = (end, Vec::new());
        for _ in 0..count {
            if self.role(last)? != Role::Free {
                in_use.push(last);
            }
            last = self.data_page_before(last);
        }
        self.take_free_pages(PageNumber(last.0 + 1)..=end, count as usize - in_use.len())?;
        for number in in_use {
            let free = self.allocate_page()?;
            if free > last {
                return Err(free.damaged("the free list and the pointer map disagree"));
            }
            self.move_page(number, free)?;
        }
        self.truncate(last);
        Ok(count)
    }

    /// The last write before a commit.
    #[inline]
    pub(super) fn vacuum_at_commit(&mut self) -> Result<()> {
        if self.format().has_pointer_maps() && self.auto_vacuum()? == AutoVacuum::Full {
            self.release_free_pages(u32::MAX)?;
        }
        Ok(())
    }
}
