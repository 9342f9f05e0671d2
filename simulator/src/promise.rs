//! The checks, by name. A saved case is labelled with one, and a verdict names one.

use serde::{Deserialize, Serialize};

/// The promises that a target is held to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Check {
    /// Rows, types, change counts and transaction state fit a version that may be seen.
    Result,
    /// Errors are the reference's, or have a fault or a rival behind them.
    Error,
    /// Crashes and reopens keep every commit that is owed, and no part of one.
    Durability,
    /// The target's integrity check, and real SQLite's, say `ok`.
    Integrity,
    /// Each index agrees with its table.
    Index,
    /// Each connection sees the reference's schema.
    Schema,
    /// A statement agrees with its own rewritten forms.
    Equivalence,
    /// The change log misses, repeats and invents nothing.
    Cdc,
    /// A replica equals its source after each transaction, unless a statement in it gave a warning.
    Replica,
    /// An application's invariants hold, and its migration is whole or absent.
    Invariant,
    /// The target neither panics nor dies.
    Panic,
    /// The target makes progress, and can commit once the faults stop.
    Hang,
    /// A second run of the case is the same.
    Determinism,
}

impl Check {
    /// Every check.
    pub const ALL: &[Self] = &[
        Self::Result,
        Self::Error,
        Self::Durability,
        Self::Integrity,
        Self::Index,
        Self::Schema,
        Self::Equivalence,
        Self::Cdc,
        Self::Replica,
        Self::Invariant,
        Self::Panic,
        Self::Hang,
        Self::Determinism,
    ];

    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Result => "result",
            Self::Error => "error",
            Self::Durability => "durability",
            Self::Integrity => "integrity",
            Self::Index => "index",
            Self::Schema => "schema",
            Self::Equivalence => "equivalence",
            Self::Cdc => "cdc",
            Self::Replica => "replica",
            Self::Invariant => "invariant",
            Self::Panic => "panic",
            Self::Hang => "hang",
            Self::Determinism => "determinism",
        }
    }
}
