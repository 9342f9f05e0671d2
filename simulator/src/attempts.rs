//! What became of the attempts at one of an application's transactions.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// A message can quote data, so only this many different errors are kept. All are counted.
const LISTED_ERRORS: usize = 20;

/// A sum, which is the same in whatever order it is added up.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Attempts {
    /// It ran to its end, and what it was to write is there.
    pub committed: u64,
    /// It ran to its end, but none of its writes met a row.
    pub unchanged: u64,
    /// It ran to its end, which is a ROLLBACK.
    pub rolled_back: u64,
    /// A `@require` wasn't met, or a value had no row to come from.
    pub given_up: u64,
    pub crashed: u64,
    pub failed: u64,
    /// The failures that an injected fault caused.
    pub faulted: u64,
    /// Of the attempts with foreign keys on, those that committed, and those that broke a constraint.
    pub committed_with_keys: u64,
    pub refused_with_keys: u64,
    /// The failures that no fault caused, by message.
    pub errors: BTreeMap<String, ErrorCount>,
    /// Where it was given up, by `file:line`.
    pub given_up_at: BTreeMap<String, u64>,
    /// The busy errors of a first write after a read, which SQLite never waits with, by `file:line`.
    pub busy_after_read: BTreeMap<String, u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ErrorCount {
    pub count: u64,
    /// One statement that gave it, as `file:line`.
    pub at: String,
    pub is_busy: bool,
}

impl Attempts {
    pub fn total(&self) -> u64 {
        self.committed
            + self.unchanged
            + self.rolled_back
            + self.given_up
            + self.crashed
            + self.failed
    }

    pub fn add_error(&mut self, message: String, more: ErrorCount) {
        let known = self.errors.entry(message).or_insert(ErrorCount { count: 0, ..more.clone() });
        known.count += more.count;
        known.at = more.at.min(known.at.clone());
        if self.errors.len() > LISTED_ERRORS {
            self.errors.pop_last();
        }
    }
}

impl AddAssign for Attempts {
    fn add_assign(&mut self, other: Self) {
        self.committed += other.committed;
        self.unchanged += other.unchanged;
        self.rolled_back += other.rolled_back;
        self.given_up += other.given_up;
        self.crashed += other.crashed;
        self.failed += other.failed;
        self.faulted += other.faulted;
        self.committed_with_keys += other.committed_with_keys;
        self.refused_with_keys += other.refused_with_keys;
        other.errors.into_iter().for_each(|(message, more)| self.add_error(message, more));
        for (sums, more) in [
            (&mut self.given_up_at, other.given_up_at),
            (&mut self.busy_after_read, other.busy_after_read),
        ] {
            more.into_iter().for_each(|(at, count)| *sums.entry(at).or_default() += count);
        }
    }
}
