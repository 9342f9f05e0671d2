//! What is done about a failure once it is found: shrinking it, and tracing it.

use std::time::{Duration, Instant};

use super::finding::Core;
use super::{Error, Finding, Folder, Result, Worker, interrupt};
use crate::case::{Action, Case};
use crate::promise::Check;
use crate::shrink::{Budget, Standard, cores, shrink};
use crate::verdict::{Failure, Verdict};

/// The shrinker counts its work in steps, which says nothing of candidates that hang.
pub(crate) const SHRINK_TIME: Duration = Duration::from_secs(60);

const CORE_TIME: Duration = Duration::from_secs(5);

/// Runs a shrinker's candidates. After `time` or Ctrl-C, none fails any more.
fn attempts(
    worker: &mut Worker,
    first: &Case,
    check: Check,
    time: Duration,
) -> impl FnMut(&Case) -> Option<Failure> {
    let began = Instant::now();
    let standard = Standard::of(&worker.try_candidate(first, false).unwrap_or_default());
    move |candidate| {
        let goes_on = began.elapsed() < time && !interrupt::is_requested();
        let verdict =
            goes_on.then(|| worker.try_candidate(candidate, check == Check::Determinism))??;
        standard.failure_in(verdict)
    }
}

impl Finding {
    /// Shrinks the case if it is given time to, traces it, and saves it whatever came of that.
    pub fn investigate(
        &mut self,
        worker: &mut Worker,
        time: Option<Duration>,
        folder: &Folder,
        name: &str,
    ) -> Result<()> {
        let shrunk = time.map_or(Ok(()), |time| self.shrink(worker, time));
        let traced = shrunk.and_then(|()| self.trace(worker));
        folder.save(name, self).and(traced)
    }

    /// Shrinks the case. Ctrl-C, or the end of `time`, keeps the smallest so far.
    pub(super) fn shrink(&mut self, worker: &mut Worker, time: Duration) -> Result<()> {
        let (began, check) = (Instant::now(), self.failure.check);
        let original = &self.evidence.saved.case;
        let attempt = attempts(worker, original, check, time);
        let mut shrunk = shrink(original, &self.failure, Budget::default(), attempt);
        // Candidates ran once, under tight limits, and after many others in one process.
        worker.retire();
        match worker.replay(&shrunk.case) {
            Ok(Verdict { failure: Some(failure), .. }) if failure.check == check => {
                shrunk.failure = failure
            }
            Ok(verdict) => {
                self.recurs = shrunk.case != *original || verdict.failure.is_some();
                return Ok(());
            }
            Err(Error::Interrupted) => {}
            Err(error) => return Err(error),
        }
        self.replace_case(shrunk.case, shrunk.failure);
        self.evidence.script = shrunk.script;
        *self.shrink_seconds.get_or_insert_default() += began.elapsed().as_secs_f64();
        Ok(())
    }

    /// Works out what the case comes down to, if it has been shrunk.
    pub(super) fn find_cores(&mut self, worker: &mut Worker) {
        let (case, failure) = (&self.evidence.saved.case, &self.failure);
        if self.shrink_seconds.is_none() {
            return;
        }
        self.cores = [Core::of(case, failure)].into();
        // An application's SQL is not ours to restate.
        if !case.steps.iter().any(|step| matches!(step.action, Action::Transaction { .. })) {
            let cores = cores(case, failure, attempts(worker, case, failure.check, CORE_TIME));
            self.cores.extend(cores.iter().map(|(case, failure)| Core::of(case, failure)));
        }
    }

    /// Runs the case once more, for the picture in the report.
    pub fn trace(&mut self, worker: &mut Worker) -> Result<()> {
        let (case, failure) = (&self.evidence.saved.case, &self.failure);
        self.evidence.timeline = worker.timeline(case, failure)?;
        // A case that takes the process down can be traced up to its fatal step.
        if let (None, Some(step)) = (&self.evidence.timeline, failure.step) {
            let before =
                Case::new(case.settings.clone(), case.steps.iter().take(step).cloned().collect());
            self.evidence.timeline = worker.timeline(&before, failure)?;
        }
        Ok(())
    }
}
