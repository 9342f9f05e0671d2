//! Runs a plan's seeds on several workers.

use std::num::NonZeroUsize;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::group::group;
use super::ledger::{Ledger, Subject, Suspect, Task};
use super::{
    Ending, Error, Finding, Folder, Plan, Result, SHRINK_TIME, Summary, Tally, Worker, interrupt,
};
use crate::case::SavedCase;
use crate::verdict::Failure;

/// Long enough that messages cost nothing, and short enough that a campaign stops on time.
const BATCH_TIME: Duration = Duration::from_millis(100);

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
pub(crate) struct Search<'a> {
    pub plan: &'a Plan,
    pub jobs: NonZeroUsize,
    /// No seed starts after it. Shrinking may go on.
    pub time: Option<Duration>,
    pub fail_fast: bool,
    pub shrink: bool,
    pub folder: &'a Folder,
    pub observer: &'a dyn Observer,
}

impl Search<'_> {
    /// Also returns what cut the campaign short, if an error did. What was found before it stands.
    pub fn run(&self, worker: &mut Worker) -> (Summary, Result<()>) {
        let began = Instant::now();
        if let Err(error) = self.folder.begin() {
            let summary = Summary::new(worker, Tally::default(), began);
            return (Summary { ending: Ending::Error, ..summary }, Err(error));
        }
        let ledger = Mutex::new(Ledger::new(self));
        let jobs = self.plan.length().min(self.jobs.get() as u64);
        let mut twins: Vec<Worker> = (1..jobs).map(|_| worker.quiet_twin()).collect();
        thread::scope(|scope| {
            for twin in &mut twins {
                scope.spawn(|| self.work(twin, &ledger));
            }
            self.work(worker, &ledger);
        });
        let mut ledger = ledger.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut failures = Vec::new();
        let concluded = self.conclude(&mut ledger, worker, &mut failures);
        let summary = Summary {
            plan: Some(self.plan.clone()),
            ending: ledger.ending.unwrap_or(Ending::Complete),
            failures,
            cpu_seconds: twins.iter().map(Worker::cpu_time).sum::<Duration>().as_secs_f64()
                + worker.cpu_time().as_secs_f64(),
            ..Summary::new(worker, ledger.tally, began)
        };
        (summary, ledger.error.map_or(concluded, Err))
    }

    fn work(&self, worker: &mut Worker, ledger: &Mutex<Ledger>) {
        if let Err(error) = self.do_tasks(worker, ledger) {
            let mut ledger = lock(ledger);
            ledger.ending = ledger.ending.max(Some(Ending::of(&error)));
            if !matches!(error, Error::Interrupted) {
                ledger.error.get_or_insert(error);
            }
        }
    }

    fn do_tasks(&self, worker: &mut Worker, ledger: &Mutex<Ledger>) -> Result<()> {
        let mut batch_size = 1;
        loop {
            let task = lock(ledger).next_task(batch_size);
            let (began, cpu_before) = (Instant::now(), worker.cpu_time());
            match task {
                None => return Ok(()),
                Some(Task::Seeds(positions)) => {
                    let (batch, left) = worker.run_seeds(self.plan, positions)?;
                    let fitting =
                        batch.tally.seeds as f64 * BATCH_TIME.div_duration_f64(began.elapsed());
                    batch_size = (fitting as u64).clamp(1, batch_size * 2);
                    lock(ledger).record(batch, left, worker.cpu_time() - cpu_before);
                }
                Some(Task::Examine { subject, known, time }) => {
                    let mut finding = match *subject {
                        Subject::Resumed(finding) => *finding,
                        Subject::Fresh(suspect) => self.finding(suspect, worker)?,
                        Subject::Doubtful(queue, suspect) => {
                            let mut finding = self.finding(suspect.clone(), worker)?;
                            if !finding.stands_out(worker, &known) {
                                lock(ledger).pass_over(queue, suspect, began.elapsed());
                                continue;
                            }
                            finding
                        }
                    };
                    let is_known = finding.examine(worker, time, &known)?;
                    if is_known {
                        lock(ledger).count_in(finding, began.elapsed());
                        continue;
                    }
                    let is_cut_short = time < SHRINK_TIME && began.elapsed() >= time;
                    // What Ctrl-C left half shrunk would pass for another bug.
                    if interrupt::is_requested() {
                        finding.cores.clear();
                    }
                    self.folder.save(&finding.file_name(), &mut finding)?;
                    self.observer.saved(&finding);
                    lock(ledger).file(finding, is_cut_short, began.elapsed());
                }
            }
        }
    }

    fn finding(&self, suspect: Suspect, worker: &mut Worker) -> Result<Finding> {
        let Suspect { failed, effort } = suspect;
        let case = worker.generate(failed.seed, &self.plan.recipe)?;
        let plant = worker.target().plant.clone();
        let saved = SavedCase { seed: Some(failed.seed), plant, ..SavedCase::new(case) };
        Ok(Finding::new(saved, failed.failure, effort))
    }

    /// Sorts the failures into bugs, and leaves one saved case for each.
    fn conclude(
        &self,
        ledger: &mut Ledger,
        worker: &mut Worker,
        bugs: &mut Vec<Finding>,
    ) -> Result<()> {
        let mut findings = ledger.take_findings();
        let mut saved = Vec::from_iter(findings.iter().map(Finding::file_name));
        for (suspect, count) in ledger.take_unexamined() {
            let mut finding = self.finding(suspect, worker)?;
            finding.set_count(count);
            findings.push(finding);
        }
        *bugs = group(findings);
        for bug in bugs.iter_mut() {
            bug.trace(worker)?;
            self.folder.save(&bug.file_name(), bug)?;
            saved.retain(|name| *name != bug.file_name());
        }
        saved.iter().try_for_each(|name| self.folder.discard(name))
    }
}

/// A job that panics ends the program, so a poisoned ledger is only read on the way out.
fn lock<'a, 'b>(ledger: &'a Mutex<Ledger<'b>>) -> MutexGuard<'a, Ledger<'b>> {
    ledger.lock().unwrap_or_else(PoisonError::into_inner)
}
