//! Tells a fork's own bugs from those that it has inherited.

use serde::{Deserialize, Serialize};

use super::{Finding, Result, Worker};

/// How a finding's case fares on the library that the target was made from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Baseline {
    /// The library's name and release.
    pub target: String,
    /// Whether the case fails the same check there.
    pub inherited: bool,
    /// How it fails there, if it does at all.
    pub failure: Option<String>,
}

impl Finding {
    pub fn try_on_baseline(&mut self, worker: &mut Worker) -> Result<()> {
        let failure = worker.replay(&self.evidence.saved.case)?.failure;
        self.baseline = Some(Baseline {
            target: worker.target_name().to_owned(),
            inherited: failure.as_ref().is_some_and(|it| it.check == self.failure.check),
            failure: failure.map(|it| it.summary),
        });
        Ok(())
    }
}
