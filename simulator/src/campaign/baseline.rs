//! Tells a fork's own bugs from those that it has inherited.

use super::finding::Baseline;
use super::{Finding, Result, Worker};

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
