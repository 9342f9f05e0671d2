//! What is done about a failure once it is found: shrinking it, and tracing it.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::cores::Core;
use super::{Error, Finding, Folder, Result, Worker, interrupt};
use crate::case::{Action, Case};
use crate::promise::Check;
use crate::shrink::{Budget, cores, shrink_until};
use crate::verdict::Failure;

/// The shrinker counts its work in steps, which says nothing of candidates that hang.
pub(crate) const SHRINK_TIME: Duration = Duration::from_secs(60);

const CORE_TIME: Duration = Duration::from_secs(5);

/// Runs a shrinker's candidates. After `time` or Ctrl-C, none fails any more.
fn attempts(
    worker: &mut Worker,
    twice: bool,
    time: Duration,
) -> impl FnMut(&Case) -> Option<Failure> {
    let began = Instant::now();
    move |candidate| {
        let goes_on = began.elapsed() < time && !interrupt::is_requested();
        let verdict = goes_on.then(|| worker.try_candidate(candidate, twice))??;
        verdict.failure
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
        let shrunk = time.map_or(Ok(()), |time| self.shrink(worker, time, None).map(drop));
        let traced = shrunk.and_then(|()| self.trace(worker));
        folder.save(name, self).and(traced)
    }

    /// Whether one run shows that the case fails without what the `known` cores need. It then goes
    /// on without that.
    pub(super) fn stands_out(&mut self, worker: &mut Worker, known: &BTreeSet<Core>) -> bool {
        let Some(case) = Core::rule_out(known, &self.evidence.saved.case, &self.failure) else {
            return false;
        };
        let failure = worker.try_candidate(&case, false).and_then(|verdict| verdict.failure);
        let is_alike =
            |it: &Failure| it.check == self.failure.check && it.symptom == self.failure.symptom;
        failure.filter(is_alike).map(|failure| self.replace_case(case, failure)).is_some()
    }

    /// Shrinks the case of a campaign's seed, until it shows to be a bug that has one of the `known`
    /// cores, or else to the end. Returns whether it is such a bug.
    pub(super) fn examine(
        &mut self,
        worker: &mut Worker,
        time: Duration,
        known: &BTreeSet<Core>,
    ) -> Result<bool> {
        let core = Core::of(&self.evidence.saved.case, &self.failure);
        if known.contains(&core) && self.shrink_seconds.is_none() {
            self.cores = [core].into();
            return Ok(true);
        }
        let is_known = self.shrink(worker, time, Some(known))?;
        if !is_known {
            self.find_cores(worker);
        }
        Ok(is_known)
    }

    /// Shrinks the case. Ctrl-C, or the end of `time`, keeps the smallest so far.
    ///
    /// Among `rivals`, the cores of other findings, it keeps its symptom, as a case that turned
    /// into another bug's would leave its own unreported. It returns whether it reached one of them.
    fn shrink(
        &mut self,
        worker: &mut Worker,
        time: Duration,
        rivals: Option<&BTreeSet<Core>>,
    ) -> Result<bool> {
        let (began, check) = (Instant::now(), self.failure.check);
        let (original, own) = (&self.evidence.saved.case, &self.failure.symptom);
        let is_rival = |case: &Case, failure: &Failure| {
            rivals.is_some_and(|cores| cores.contains(&Core::of(case, failure)))
        };
        let mut twice = check == Check::Determinism;
        let shrunk = loop {
            let mut run = attempts(worker, twice, time.saturating_sub(began.elapsed()));
            let attempt =
                move |case: &Case| run(case).filter(|it| rivals.is_none() || it.symptom == *own);
            let mut shrunk =
                shrink_until(original, &self.failure, Budget::default(), attempt, &is_rival);
            if is_rival(&shrunk.case, &shrunk.failure) && self.shrink_seconds.is_none() {
                self.cores = [Core::of(&shrunk.case, &shrunk.failure)].into();
                return Ok(true);
            }
            // Candidates ran under tight limits, and after many others in one process.
            worker.retire();
            match worker.replay(&shrunk.case).map(|verdict| verdict.failure) {
                Ok(Some(failure)) if failure.check == check => shrunk.failure = failure,
                // What the target makes of the small case varies. A larger one may hold it steady.
                Ok(Some(failure)) if failure.check == Check::Determinism && !twice => {
                    twice = true;
                    continue;
                }
                Ok(failure) => {
                    self.recurs = shrunk.case != *original || failure.is_some();
                    return Ok(false);
                }
                Err(Error::Interrupted) => {}
                Err(error) => return Err(error),
            }
            break shrunk;
        };
        self.replace_case(shrunk.case, shrunk.failure);
        self.evidence.script = shrunk.script;
        *self.shrink_seconds.get_or_insert_default() += began.elapsed().as_secs_f64();
        Ok(false)
    }

    /// Works out what the case comes down to, if it has been shrunk.
    fn find_cores(&mut self, worker: &mut Worker) {
        let (case, failure) = (&self.evidence.saved.case, &self.failure);
        if self.shrink_seconds.is_none() {
            return;
        }
        self.cores = [Core::of(case, failure)].into();
        // An application's SQL is not ours to restate.
        if !case.steps.iter().any(|step| matches!(step.action, Action::Transaction { .. })) {
            let cores = cores(
                case,
                failure,
                attempts(worker, failure.check == Check::Determinism, CORE_TIME),
            );
            self.cores.extend(cores.iter().map(|(case, failure)| Core::of(case, failure)));
        }
    }

    /// Runs the case once more, for the picture in the report.
    pub fn trace(&mut self, worker: &mut Worker) -> Result<()> {
        let (case, failure) = (&self.evidence.saved.case, &self.failure);
        // A migration by itself has one lane, and may make millions of calls.
        if case.lone_migration().is_some() {
            return Ok(());
        }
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
