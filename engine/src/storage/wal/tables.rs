//! The shared index's tables: each frame's page, and a hash table from pages to frames.
//!
//! A region has both for 4,096 frames, less those for which the first region's header leaves no
//! room. The engine reads only the pages, and keeps the hash tables for SQLite's readers.
//!
//! Readers take no lock on the tables. They disregard entries past their snapshot, so those may
//! come and go, and the others never change before the log is reset.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, Release};

use crate::storage::page::PageNumber;
use crate::{Error, Result};

/// The header, its copy and the checkpoints' progress, in words.
pub(super) const HEADER_WORDS: usize = 34;
const FRAMES: usize = 4096;
const HASH_SLOTS: usize = 2 * FRAMES;

/// The region that has a frame, from 0, and its place among that region's frames.
pub(super) fn locate(frame: u32) -> (usize, usize) {
    let word = frame as usize + HEADER_WORDS;
    if word < FRAMES { (0, frame as usize) } else { (word / FRAMES, word % FRAMES) }
}

/// One region's tables. Only the holder of the write lock changes them.
pub(super) struct Table<'a> {
    pub(super) pages: &'a [AtomicU32],
    /// Two slots in each word. A slot holds a place among `pages`, from 1, or else 0.
    slots: &'a [AtomicU32],
}

impl<'a> Table<'a> {
    pub(super) fn of(region: usize, words: &'a [AtomicU32]) -> Self {
        let (pages, slots) = words.split_at(FRAMES);
        Self { pages: &pages[if region == 0 { HEADER_WORDS } else { 0 }..], slots }
    }

    fn slot(&self, slot: usize) -> usize {
        let bytes = self.slots[slot / 2].load(Relaxed).to_ne_bytes();
        u16::from_ne_bytes(bytes.as_chunks().0[slot % 2]).into()
    }

    fn set_slot(&self, slot: usize, value: usize) {
        let mut bytes = self.slots[slot / 2].load(Relaxed).to_ne_bytes();
        bytes.as_chunks_mut().0[slot % 2] = (value as u16).to_ne_bytes();
        self.slots[slot / 2].store(u32::from_ne_bytes(bytes), Release);
    }

    /// Enters the next frame, in place of whatever an unfinished commit or an older log has left.
    pub(super) fn enter(&self, place: usize, number: PageNumber) -> Result<()> {
        if place == 0 {
            self.slots.iter().chain(self.pages).for_each(|word| word.store(0, Relaxed));
        } else if self.pages[place].load(Relaxed) != 0 {
            (0..HASH_SLOTS).filter(|&it| self.slot(it) > place).for_each(|it| self.set_slot(it, 0));
            self.pages[place..].iter().rev().for_each(|word| word.store(0, Release));
        }
        let first = number.0.wrapping_mul(383) as usize;
        let mut probes = (0..HASH_SLOTS).map(|step| first.wrapping_add(step) % HASH_SLOTS);
        let free = probes.find(|&slot| self.slot(slot) == 0);
        let free = free.ok_or_else(|| Error::corrupt("its log's index is damaged"))?;
        self.pages[place].store(number.0, Relaxed);
        self.set_slot(free, place + 1);
        Ok(())
    }

    /// Makes it hold just these frames, and leaves alone the entries that were right.
    pub(super) fn rebuild(&self, numbers: &[PageNumber]) -> Result<()> {
        let words = Vec::from_iter((0..2 * FRAMES).map(|_| AtomicU32::new(0)));
        let new = Table { pages: &words[..self.pages.len()], slots: &words[FRAMES..] };
        numbers.iter().enumerate().try_for_each(|(place, &number)| new.enter(place, number))?;
        let pairs = self.pages.iter().zip(new.pages).chain(self.slots.iter().zip(new.slots));
        pairs.for_each(|(old, new)| old.store(new.load(Relaxed), Release));
        Ok(())
    }
}
