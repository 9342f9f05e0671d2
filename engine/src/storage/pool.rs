//! The buffer pool: a bounded cache of committed pages, shared by all connections.
//!
//! It holds only the newest version of a page, together with the version of the database that
//! brought it. A commit replaces or drops every page that it changed, so an entry is right for every
//! snapshot from that version on. Pages are immutable and counted, so eviction never waits for a
//! reader. The victim is chosen by a clock: a page that was used since the hand last passed is spared.

use super::page::{Page, PageMap, PageNumber};
use super::wal::Version;
use crate::planted;

#[derive(Default)]
pub(super) struct Pool {
    slots: Vec<Slot>,
    positions: PageMap<usize>,
    hand: usize,
    capacity: usize,
}

struct Slot {
    number: PageNumber,
    page: Page,
    since: Version,
    used: bool,
}

impl Pool {
    pub(super) fn set_capacity(&mut self, page_count: usize) {
        self.capacity = page_count;
        while self.slots.len() > page_count {
            self.remove_at(self.slots.len() - 1);
        }
    }

    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }

    pub(super) fn contains(&self, number: PageNumber) -> bool {
        self.positions.contains_key(&number)
    }

    pub(super) fn clear(&mut self) {
        self.slots.clear();
        self.positions.clear();
    }

    /// The page as a snapshot of `version` sees it.
    pub(super) fn get(&mut self, number: PageNumber, version: Version) -> Option<Page> {
        let slot = self.slots.get_mut(*self.positions.get(&number)?)?;
        slot.used = true;
        (slot.since <= version).then(|| slot.page.clone())
    }

    /// Stores the newest version of a page, and returns the page that makes way for it.
    pub(super) fn put(&mut self, number: PageNumber, page: Page, since: Version) -> Option<Page> {
        let slot = Slot { number, page, since, used: false };
        if let Some(old) = self.positions.get(&number).and_then(|&at| self.slots.get_mut(at)) {
            Some(std::mem::replace(old, Slot { used: true, ..slot }).page)
        } else if self.slots.len() < self.capacity {
            self.positions.insert(number, self.slots.len());
            self.slots.push(slot);
            None
        } else if self.capacity > 0 {
            let victim = self.choose_victim();
            if !planted!(PoolSharesBuffer) {
                self.positions.remove(&self.slots[victim].number);
            }
            self.positions.insert(number, victim);
            Some(std::mem::replace(&mut self.slots[victim], slot).page)
        } else {
            None
        }
    }

    pub(super) fn remove(&mut self, number: PageNumber) {
        if let Some(&position) = self.positions.get(&number).filter(|&&at| at < self.slots.len()) {
            self.remove_at(position);
        }
    }

    fn remove_at(&mut self, position: usize) {
        self.positions.remove(&self.slots.swap_remove(position).number);
        if let Some(moved) = self.slots.get(position) {
            self.positions.insert(moved.number, position);
        }
    }

    fn choose_victim(&mut self) -> usize {
        loop {
            self.hand = if self.hand + 1 < self.slots.len() { self.hand + 1 } else { 0 };
            if !std::mem::take(&mut self.slots[self.hand].used) {
                return self.hand;
            }
        }
    }
}
