//! The pages on which an auto-vacuum file lists what each other page is for. Each comes before the
//! pages that it lists, and gives way to the lock page.
//!
//! With them any page can be moved, as its entry names the one page that links to it. So whatever
//! writes a link also writes the entry of the page that it leads to.

use std::ops::Range;

use super::header::Format;
use super::page::{PageNumber, read_u32};
use super::pager::Pager;
use crate::{Error, Result};

const ENTRY_SIZE: usize = 5;

/// What a page is used for, with the page that links to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Root,
    Free,
    FirstOverflow(PageNumber),
    LaterOverflow(PageNumber),
    Child(PageNumber),
}

impl Role {
    fn entry(self) -> [u8; ENTRY_SIZE] {
        let (kind, parent) = match self {
            Self::Root => (1, 0),
            Self::Free => (2, 0),
            Self::FirstOverflow(parent) => (3, parent.0),
            Self::LaterOverflow(parent) => (4, parent.0),
            Self::Child(parent) => (5, parent.0),
        };
        let [a, b, c, d] = parent.to_be_bytes();
        [kind, a, b, c, d]
    }

    fn from_entry(entry: &[u8]) -> Option<Self> {
        Some(match (entry[0], PageNumber(read_u32(entry, 1))) {
            (1, PageNumber(0)) => Self::Root,
            (2, PageNumber(0)) => Self::Free,
            (3, parent) => Self::FirstOverflow(parent),
            (4, parent) => Self::LaterOverflow(parent),
            (5, parent) => Self::Child(parent),
            _ => return None,
        })
    }
}

impl Format {
    pub(super) fn is_pointer_map(&self, number: PageNumber) -> bool {
        self.has_pointer_maps() && number == self.pointer_map_of(number)
    }

    /// Whether a tree or the free list could have the page.
    pub(super) fn is_for_data(&self, number: PageNumber) -> bool {
        number != self.lock_page() && !self.is_pointer_map(number)
    }

    fn pointer_map_of(&self, number: PageNumber) -> PageNumber {
        let period = (self.usable_size / ENTRY_SIZE) as u32 + 1;
        let map = number.0.saturating_sub(2) / period * period + 2;
        PageNumber(map + u32::from(map == self.lock_page().0))
    }
}

fn wrong_entry(number: PageNumber) -> Error {
    number.damaged("its entry in the pointer map is wrong")
}

impl Pager {
    /// The map that lists the page, and where.
    fn place_in_map(&self, number: PageNumber) -> Result<(PageNumber, Range<usize>)> {
        let map = self.format().pointer_map_of(self.check_link(number)?);
        let Some(index) = number.0.checked_sub(map.0 + 1) else {
            return Err(number.damaged("it is in use, where a pointer map belongs"));
        };
        let start = index as usize * ENTRY_SIZE;
        Ok((map, start..start + ENTRY_SIZE))
    }

    /// The file must have pointer maps.
    pub(super) fn role(&mut self, number: PageNumber) -> Result<Role> {
        let (map, place) = self.place_in_map(number)?;
        Role::from_entry(&self.page(map)?[place]).ok_or_else(|| wrong_entry(number))
    }

    /// Does nothing in a file without pointer maps.
    #[inline]
    pub(super) fn set_role(&mut self, number: PageNumber, role: Role) -> Result<()> {
        if self.format().has_pointer_maps() { self.write_role(number, role) } else { Ok(()) }
    }

    fn write_role(&mut self, number: PageNumber, role: Role) -> Result<()> {
        let (map, place) = self.place_in_map(number)?;
        if self.page(map)?[place.clone()] != role.entry() {
            self.page_mut(map)?[place].copy_from_slice(&role.entry());
        }
        Ok(())
    }

    /// Fails if the file has pointer maps, and they give the page another role.
    pub(super) fn check_role(&mut self, number: PageNumber, role: Role) -> Result<()> {
        let is_listed = self.format().has_pointer_maps() && number != PageNumber::SCHEMA_ROOT;
        if is_listed && self.role(number)? != role { Err(wrong_entry(number)) } else { Ok(()) }
    }
}
