//! The pages on which an auto-vacuum file lists what each other page is for. Each comes before the
//! pages that it lists, and gives way to the lock page.

use super::header::Format;
use super::page::PageNumber;
use super::pager::Pager;
use crate::Result;

const ENTRY_SIZE: usize = 5;

/// What a page is used for, with the page that links to it.
#[derive(Clone, Copy)]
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
}

impl Format {
    pub(super) fn is_pointer_map(&self, number: PageNumber) -> bool {
        self.auto_vacuum && number == self.pointer_map_of(number)
    }

    fn pointer_map_of(&self, number: PageNumber) -> PageNumber {
        let period = (self.usable_size / ENTRY_SIZE) as u32 + 1;
        let map = number.0.saturating_sub(2) / period * period + 2;
        PageNumber(map + u32::from(map == self.lock_page().0))
    }
}

impl Pager {
    /// Fails if the file has pointer maps, and they give the page another role.
    pub(super) fn check_role(&mut self, number: PageNumber, role: Role) -> Result<()> {
        let format = self.format();
        if !format.auto_vacuum || number == PageNumber::SCHEMA_ROOT {
            return Ok(());
        }
        let map = format.pointer_map_of(number);
        let Some(index) = number.0.checked_sub(map.0 + 1) else {
            return Err(number.damaged("it is in use, where a pointer map belongs"));
        };
        if self.page(map)?[index as usize * ENTRY_SIZE..][..ENTRY_SIZE] != role.entry() {
            return Err(number.damaged("its entry in the pointer map is wrong"));
        }
        Ok(())
    }
}
