//! Runs a plan's seeds on several workers.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::definition::Campaign;
use super::dispatcher::{Dispatcher, Subject, Suspect, Task};
use super::group::group;
use super::{Ending, Error, Finding, Result, SHRINK_TIME, Summary, Tally, Worker, interrupt};
use crate::case::SavedCase;

/// Long enough that messages cost nothing, and short enough that a campaign stops on time.
const BATCH_TIME: Duration = Duration::from_millis(100);

impl Campaign<'_> {
    /// Also returns what cut the campaign short, if an error did. What was found before it stands.
    pub fn run(&self, worker: &mut Worker) -> (Summary, Result<()>) {
        let began = Instant::now();
        if let Err(error) = self.folder.begin() {
            let summary = Summary::new(worker, Tally::default(), began);
            return (Summary { ending: Ending::Error, ..summary }, Err(error));
        }
        let dispatcher = Mutex::new(Dispatcher::new(self));
        let jobs = self.plan.length().min(self.jobs.get() as u64);
        let mut twins: Vec<Worker> = (1..jobs).map(|_| worker.quiet_twin()).collect();
        thread::scope(|scope| {
            for twin in &mut twins {
                scope.spawn(|| self.work(twin, &dispatcher));
            }
            self.work(worker, &dispatcher);
        });
        let mut dispatcher = dispatcher.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut failures = Vec::new();
        let concluded = self.conclude(&mut dispatcher, worker, &mut failures);
        let summary = Summary {
            plan: Some(self.plan.clone()),
            ending: dispatcher.ending.unwrap_or(Ending::Complete),
            failures,
            cpu_seconds: twins.iter().map(Worker::cpu_time).sum::<Duration>().as_secs_f64()
                + worker.cpu_time().as_secs_f64(),
            ..Summary::new(worker, dispatcher.tally, began)
        };
        (summary, dispatcher.error.map_or(concluded, Err))
    }

    fn work(&self, worker: &mut Worker, dispatcher: &Mutex<Dispatcher>) {
        if let Err(error) = self.do_tasks(worker, dispatcher) {
            let mut dispatcher = lock(dispatcher);
            dispatcher.ending = dispatcher.ending.max(Some(Ending::of(&error)));
            if !matches!(error, Error::Interrupted) {
                dispatcher.error.get_or_insert(error);
            }
        }
    }

    fn do_tasks(&self, worker: &mut Worker, dispatcher: &Mutex<Dispatcher>) -> Result<()> {
        let mut batch_size = 1;
        loop {
            let task = lock(dispatcher).next_task(batch_size);
            let (began, cpu_before) = (Instant::now(), worker.cpu_time());
            match task {
                None => return Ok(()),
                Some(Task::Seeds(positions)) => {
                    let (batch, left) = worker.run_seeds(self.plan, positions)?;
                    let fitting =
                        batch.tally.seeds as f64 * BATCH_TIME.div_duration_f64(began.elapsed());
                    batch_size = (fitting as u64).clamp(1, batch_size * 2);
                    lock(dispatcher).record(batch, left, worker.cpu_time() - cpu_before);
                }
                Some(Task::Examine { subject, known, time }) => {
                    let mut finding = match *subject {
                        Subject::Resumed(finding) => *finding,
                        Subject::Fresh(suspect) => self.finding(suspect, worker)?,
                        Subject::Doubtful(queue, suspect) => {
                            let mut finding = self.finding(suspect.clone(), worker)?;
                            if !finding.stands_out(worker, &known) {
                                lock(dispatcher).pass_over(queue, suspect, began.elapsed());
                                continue;
                            }
                            finding
                        }
                    };
                    let is_known = finding.examine(worker, time, &known)?;
                    if is_known {
                        lock(dispatcher).count_in(finding, began.elapsed());
                        continue;
                    }
                    let is_cut_short = time < SHRINK_TIME && began.elapsed() >= time;
                    // What Ctrl-C left half shrunk would pass for another bug.
                    if interrupt::is_requested() {
                        finding.cores.clear();
                    }
                    self.folder.save(&finding.file_name(), &mut finding)?;
                    self.observer.saved(&finding);
                    lock(dispatcher).file(finding, is_cut_short, began.elapsed());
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
        dispatcher: &mut Dispatcher,
        worker: &mut Worker,
        bugs: &mut Vec<Finding>,
    ) -> Result<()> {
        let mut findings = dispatcher.take_findings();
        let mut saved = Vec::from_iter(findings.iter().map(Finding::file_name));
        for (suspect, count) in dispatcher.take_unexamined() {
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

/// A job that panics ends the program, so a poisoned dispatcher is only read on the way out.
fn lock<'a, 'b>(dispatcher: &'a Mutex<Dispatcher<'b>>) -> MutexGuard<'a, Dispatcher<'b>> {
    dispatcher.lock().unwrap_or_else(PoisonError::into_inner)
}
