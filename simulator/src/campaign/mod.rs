//! Many runs, in worker processes, summed up as one [`Summary`].
//!
//! This process never runs a target's code, so nothing that a target does can end a campaign. Each
//! job is a thread that sleeps on a [`Worker`]: it hands over seeds by the batch and gets back
//! their sum, or one case at a time while it shrinks a failure.
//!
//! Whatever is kept about a campaign is a sum or a bounded list, so its length costs no memory.
//! Sums don't depend on order, so neither jobs nor shards change them.

mod baseline;
mod conclusion;
mod cores;
mod definition;
mod dispatcher;
mod finding;
mod folder;
mod gap;
mod group;
pub(crate) mod interrupt;
mod investigate;
mod merge;
mod migration;
pub(crate) mod outside;
mod plan;
mod search;
mod summary;
mod tally;
pub(crate) mod timeline;
pub(crate) mod worker;

pub(crate) use conclusion::Conclusion;
pub(crate) use definition::{Campaign, Observer};
pub(crate) use finding::{Effort, Finding};
pub(crate) use folder::{Folder, Purpose, SHRUNK, SUMMARY_FILE, Usage, no_cases};
pub(crate) use gap::Gap;
pub(crate) use investigate::SHRINK_TIME;
pub(crate) use merge::merge;
pub(crate) use migration::MigrationSweep;
pub(crate) use plan::{Plan, SeedRange, Shard, TargetKind, TargetSpec};
pub(crate) use summary::{Migrated, Replayed, Share, Summary, Swept};
pub(crate) use tally::{Ending, Source, Tally};
pub(crate) use worker::{Limits, Worker};

/// Why a command could not do its work. A failed check is a result, and none of these.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// The user can put it right: an option, a file to read, a place to write.
    #[error("{0}")]
    Input(String),
    #[error("the harness itself broke: {0}")]
    Harness(String),
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// Says which run the harness broke on.
    pub fn at(self, source: &Source) -> Self {
        match self {
            Self::Harness(cause) => Self::Harness(format!("at {source}, {cause}")),
            other => other,
        }
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;
