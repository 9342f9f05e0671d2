//! Advisory locks on byte ranges of files.

use std::ops::Range;

/// The state of a lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lock {
    /// No lock.
    Unlocked,
    /// Excludes exclusive locks.
    Shared,
    /// Excludes all other locks.
    Exclusive,
}

/// The locks that handles hold on one file.
#[derive(Debug, Default)]
pub(crate) struct Locks(Vec<HeldLock>);

#[derive(Debug)]
struct HeldLock {
    owner: usize,
    range: Range<u64>,
    lock: Lock,
}

impl HeldLock {
    fn overlaps(&self, range: &Range<u64>) -> bool {
        self.range.start < range.end && range.start < self.range.end
    }
}

impl Locks {
    /// Whether another owner's lock stands in the way of this one.
    pub fn conflicts(&self, owner: usize, range: &Range<u64>, lock: Lock) -> bool {
        let excludes = |held: &HeldLock| held.lock == Lock::Exclusive || lock == Lock::Exclusive;
        lock != Lock::Unlocked
            && self
                .0
                .iter()
                .any(|held| held.owner != owner && held.overlaps(range) && excludes(held))
    }

    /// The strongest lock that another owner has within the range.
    pub fn of_others(&self, owner: usize, range: &Range<u64>) -> Lock {
        let others = self.0.iter().filter(|held| held.owner != owner && held.overlaps(range));
        others.map(|held| held.lock).max_by_key(|&lock| lock as u8).unwrap_or(Lock::Unlocked)
    }

    pub fn is_exclusive_to(&self, owner: usize, range: &Range<u64>) -> bool {
        self.0
            .iter()
            .any(|it| (it.owner, it.lock) == (owner, Lock::Exclusive) && it.overlaps(range))
    }

    /// Whether the lock is more than the owner has there, so that taking it can fail.
    pub fn raises(&self, owner: usize, range: &Range<u64>, lock: Lock) -> bool {
        let own = self.0.iter().filter(|held| held.owner == owner && held.overlaps(range));
        lock as u8 > own.map(|held| held.lock as u8).max().unwrap_or(0)
    }

    /// Replaces whatever the owner holds within the range, unless another's lock is in the way.
    pub fn try_set(&mut self, owner: usize, range: Range<u64>, lock: Lock) -> bool {
        if self.conflicts(owner, &range, lock) {
            return false;
        }
        while let Some(at) =
            self.0.iter().position(|held| held.owner == owner && held.overlaps(&range))
        {
            let old = self.0.swap_remove(at);
            let rests = [old.range.start..range.start, range.end..old.range.end];
            let rests = rests.into_iter().filter(|rest| !rest.is_empty());
            self.0.extend(rests.map(|range| HeldLock { owner, range, lock: old.lock }));
        }
        if lock != Lock::Unlocked {
            self.0.push(HeldLock { owner, range, lock });
        }
        true
    }

    pub fn release_all(&mut self, owner: usize) {
        self.0.retain(|held| held.owner != owner);
    }
}
