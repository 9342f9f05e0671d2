//! What a campaign is to run, and who is told of it.

use std::num::NonZeroUsize;
use std::time::Duration;

use super::{Finding, Folder, Plan};
use crate::verdict::Failure;

/// Told of a campaign as it goes.
pub(crate) trait Observer: Sync {
    /// The totals so far.
    fn advanced(&self, seeds: u64, failed: u64);
    /// A seed has failed in a way that none did before.
    fn found(&self, seed: u64, failure: &Failure);
    /// A seed's case has been shrunk, if it could be, and saved.
    fn saved(&self, finding: &Finding);
}

/// A campaign, ready to run.
pub(crate) struct Campaign<'a> {
    pub plan: &'a Plan,
    pub jobs: NonZeroUsize,
    /// No seed starts after it. Shrinking may go on.
    pub time: Option<Duration>,
    pub fail_fast: bool,
    pub shrink: bool,
    pub folder: &'a Folder,
    pub observer: &'a dyn Observer,
}
