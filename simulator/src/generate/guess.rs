//! What the generator takes one connection to be doing.

use super::schema::{Column, Schema};
use crate::value::Value;

pub(super) const SLOTS: usize = 2;

/// What a transaction dwells on. Drawing each statement by itself would seldom put several rare
/// ones into one transaction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Theme {
    #[default]
    Mixed,
    /// It reads for a long time, while others commit.
    Reading,
    /// It changes the schema, and often takes that back.
    Migration,
    /// It changes more pages than the cache holds, and often takes that back.
    Heavy,
}

/// The guess at one connection's state.
#[derive(Clone, Default)]
pub(super) struct Guess {
    /// The open transaction, then its savepoints: each with its name, and the schema as it began if that is known.
    pub levels: Vec<(Option<usize>, Option<Schema>)>,
    /// The transaction's own schema, once it has read or written.
    pub schema: Option<Schema>,
    pub is_writer: bool,
    pub theme: Theme,
    /// Another connection has committed since this one took its snapshot.
    pub is_stale: bool,
    pub slots: [Option<PreparedGuess>; SLOTS],
    /// The change log that it writes.
    pub log: Option<&'static str>,
}

#[derive(Clone)]
pub(super) struct PreparedGuess {
    /// Its parameters, each with the column that it is for.
    pub params: Vec<(Value, Column)>,
    pub writes: bool,
    /// How many rows had gone into each table as it was made. Its cost rests on that.
    pub sizes: Vec<usize>,
    pub is_open: bool,
}

impl Guess {
    pub fn in_transaction(&self) -> bool {
        !self.levels.is_empty()
    }

    pub fn has_open_query(&self) -> bool {
        self.slots.iter().flatten().any(|held| held.is_open)
    }
}

/// What a step is expected to do to the disk. Faults go where they are likely to land and to matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Traffic {
    None,
    Reads,
    /// It writes inside a transaction, which reaches the disk only by spilling.
    Spills,
    Commits,
    /// A checkpoint, or the close that may run one.
    Checkpoints,
    /// The first step after a crash or a reopen, or the first of all.
    Recovers,
}
