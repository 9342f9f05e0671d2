//! SQLite's locks, on SQLite's bytes of the database and of its `-shm` file.
//!
//! The connections of a process have one handle on each file, so the operating system can't tell
//! them apart. A [`LockTable`] counts who holds each lock in this process, and calls the system
//! only for the first to take it and the last to give it up.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use super::wait::wait_for_neighbour;
use crate::Result;
use crate::io::{File, Io, Lock};

/// All the bytes of the database file that SQLite locks.
pub(super) const LOCK_BYTES: Range<u64> = 0x4000_0000..0x4000_0200;

/// How many read marks the `-shm` file has.
pub(super) const MARK_COUNT: usize = 5;

/// One of SQLite's locks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Slot {
    /// Of the database. A writer waits for the readers to leave, and no new one may come.
    Pending,
    /// Of the database. Someone is in a write transaction, so the journal is not hot.
    Reserved,
    /// Of the database. Readers share it, and so does whoever has the log open. Only its exclusive
    /// holder may write the file by way of a journal, or remove or replace the log.
    Database,
    /// Of the `-shm` file, as are the rest: the right to append to the log.
    Write,
    Checkpoint,
    Recover,
    /// Its holders rely on the read mark of that number.
    Mark(usize),
    /// Everyone who uses the file shares it. If nobody does, its content means nothing.
    InUse,
}

impl Slot {
    const COUNT: usize = 4 + MARK_COUNT;

    fn position(self) -> usize {
        match self {
            Self::Pending | Self::Write => 0,
            Self::Reserved | Self::Checkpoint => 1,
            Self::Database | Self::Recover => 2,
            Self::Mark(number) => 3 + number,
            Self::InUse => 3 + MARK_COUNT,
        }
    }

    pub(super) fn bytes(self) -> Range<u64> {
        let start = self.position() as u64;
        match self {
            Self::Database => LOCK_BYTES.start + start..LOCK_BYTES.end,
            Self::Pending | Self::Reserved => {
                LOCK_BYTES.start + start..LOCK_BYTES.start + start + 1
            }
            _ => 120 + start..121 + start,
        }
    }
}

/// The states of a slot, besides the number of those who share it.
const FREE: u32 = 0;
const EXCLUSIVE: u32 = u32::MAX;
/// A connection is telling the system.
const CHANGING: u32 = u32::MAX - 1;

/// The locks of one file.
pub(super) struct LockTable {
    io: Arc<dyn Io>,
    /// `None` if no other process can be there.
    file: Option<Arc<dyn File>>,
    holders: [AtomicU32; Slot::COUNT],
}

/// A lock. Dropping it may call [`Io`].
pub(super) struct Guard {
    table: Arc<LockTable>,
    slot: Slot,
}

impl LockTable {
    pub(super) fn new(io: Arc<dyn Io>, file: Option<Arc<dyn File>>) -> Arc<Self> {
        Arc::new(Self { io, file, holders: Default::default() })
    }

    pub(super) fn try_shared(self: &Arc<Self>, slot: Slot) -> Result<Option<Guard>> {
        let is_taken = self.change(slot, |count| (count != EXCLUSIVE).then(|| count + 1))?;
        Ok(is_taken.then(|| Guard { table: self.clone(), slot }))
    }

    pub(super) fn try_exclusive(self: &Arc<Self>, slot: Slot) -> Result<Option<Guard>> {
        let is_taken = self.change(slot, |count| (count == FREE).then_some(EXCLUSIVE))?;
        Ok(is_taken.then(|| Guard { table: self.clone(), slot }))
    }

    /// Whether a connection of this process holds the lock, or is about to.
    pub(super) fn is_held_here(&self, slot: Slot) -> bool {
        self.holders[slot.position()].load(SeqCst) != FREE
    }

    /// The lock that other processes hold.
    pub(super) fn held_elsewhere(&self, slot: Slot) -> Result<Lock> {
        Ok(self
            .file
            .as_ref()
            .map_or(Ok(Lock::Unlocked), |file| file.lock_of_others(slot.bytes()))?)
    }

    /// Whether anyone, here or elsewhere, holds a lock that is only ever taken exclusively.
    pub(super) fn is_taken(&self, slot: Slot) -> Result<bool> {
        Ok(self.is_held_here(slot) || self.held_elsewhere(slot)? == Lock::Exclusive)
    }

    /// Moves a slot to the state that `next` gives, unless it gives none or the system refuses.
    #[inline]
    fn change(&self, slot: Slot, next: impl Fn(u32) -> Option<u32>) -> Result<bool> {
        let holders = &self.holders[slot.position()];
        let Some(file) = &self.file else {
            return Ok(holders.fetch_update(SeqCst, SeqCst, next).is_ok());
        };
        let lock_for = |state| match state {
            FREE => Lock::Unlocked,
            EXCLUSIVE => Lock::Exclusive,
            _ => Lock::Shared,
        };
        let claim = || {
            let old = Some(holders.load(SeqCst)).filter(|&old| old != CHANGING)?;
            let Some(new) = next(old) else { return Some(None) };
            let meanwhile = if lock_for(old) == lock_for(new) { new } else { CHANGING };
            holders.compare_exchange(old, meanwhile, SeqCst, SeqCst).ok().map(|_| Some((old, new)))
        };
        let Some((old, new)) = wait_for_neighbour(&*self.io, &**file, claim)? else {
            return Ok(false);
        };
        if lock_for(old) == lock_for(new) {
            return Ok(true);
        }
        let outcome = file.try_lock(slot.bytes(), lock_for(new));
        // A lock that the system wouldn't take back goes with the next that this process gives up.
        let has_moved = new == FREE || matches!(outcome, Ok(true));
        holders.store(if has_moved { new } else { old }, SeqCst);
        Ok(outcome?)
    }
}

impl Guard {
    pub(super) fn slot(&self) -> Slot {
        self.slot
    }

    pub(super) fn is_exclusive(&self) -> bool {
        self.table.holders[self.slot.position()].load(SeqCst) == EXCLUSIVE
    }

    /// Makes the lock exclusive, if nobody shares it.
    pub(super) fn try_upgrade(&self) -> Result<bool> {
        self.table.change(self.slot, |count| matches!(count, 1 | EXCLUSIVE).then_some(EXCLUSIVE))
    }

    /// Makes the lock shared, without letting go of it in between.
    pub(super) fn downgrade(&self) -> Result<()> {
        self.table.change(self.slot, |count| (count == EXCLUSIVE).then_some(1)).map(drop)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        let fewer = |count| Some(if count == EXCLUSIVE { FREE } else { count - 1 });
        self.table.change(self.slot, fewer).ok();
    }
}
