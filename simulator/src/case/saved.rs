//! A case with its labels.

use super::Case;
use crate::promise::Check;

/// A case, with labels that say where it came from. The labels change nothing about a run.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SavedCase {
    /// What to run.
    pub case: Case,
    /// The planted bug under which it fails.
    pub plant: Option<String>,
    /// The check that it failed.
    pub check: Option<Check>,
    /// The seed that it was shrunk from.
    pub seed: Option<u64>,
    /// What it shows, for whoever reads it.
    pub note: Option<String>,
    /// Whether its file holds the whole of the database that it starts from, if it has one.
    /// Otherwise the file refers to it by path and hash.
    pub embeds_database: bool,
}
