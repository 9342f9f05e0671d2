//! Takes a migration through the trials that its recording calls for.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::worker::Tried;
use super::{Effort, Ending, Error, Finding, Folder, Result, Share, Summary, Swept, Tally, Worker};
use crate::case::{Case, SavedCase};
use crate::migrator::{Plan, Trial};
use crate::verdict::Failure;

/// The runs into errors are planned to take about this long, within these numbers.
const ERROR_TIME: Duration = Duration::from_secs(20);
const LEAST_ERRORS: usize = 12;
const MOST_ERRORS: usize = 400;

/// Each worker makes the recording for itself, so a slower migration gets only one.
const SHARED_TIME: Duration = Duration::from_millis(250);
const LEAST_TRIALS_A_JOB: usize = 200;
const BATCH_TRIALS: usize = 64;

/// The verdict stands with the first failure. Others are looked for this much longer.
const TIME_AFTER_FAILURE: Duration = Duration::from_secs(10);

/// Is told how many trials are done, how many have failed, and how long the rest will take.
pub(crate) type Watcher<'a> = &'a (dyn Fn(Share, u64, Duration) + Sync);

pub(crate) struct MigrationSweep<'a> {
    /// The migration without faults, in each way of `foreign_keys`.
    pub cases: &'a [Case],
    pub jobs: NonZeroUsize,
    /// No trial starts after it.
    pub deadline: Option<Instant>,
    /// How many runs into errors.
    pub runs: Option<usize>,
    pub fail_fast: bool,
    pub folder: &'a Folder,
    pub watcher: Watcher<'a>,
}

/// What has come of the trials so far.
struct Results {
    /// Each with the place of its case.
    trials: Vec<(usize, Trial)>,
    next: usize,
    tally: Tally,
    /// The first trial that failed in each way, and how many did.
    failures: Vec<(usize, Failure, u64)>,
    failed_at: Option<Instant>,
    points: BTreeSet<(usize, usize)>,
    /// For crashes and for runs: how many are done, and their time.
    spent: [(u32, Duration); 2],
    ending: Option<Ending>,
    error: Option<Error>,
}

impl MigrationSweep<'_> {
    /// Also returns what cut the sweep short, if an error did after there was something to report.
    pub fn run(&self, worker: &mut Worker, began: Instant) -> Result<(Summary, Result<()>)> {
        self.folder.begin()?;
        let most = self.runs.unwrap_or(MOST_ERRORS);
        let plans = self.cases.iter().map(|case| worker.plan_migration(case, most));
        let mut plans = Vec::from_iter(plans.collect::<Result<Vec<_>>>()?.into_iter().enumerate());
        plans.dedup_by_key(|(_, plan)| plan.digest);
        let results = Mutex::new(Results::new(self.trials(&plans)));
        let planned = lock(&results).trials.len();
        let run_time = plans.iter().map(|it| it.1.time).max().unwrap_or_default();
        // What is wrong without any fault would only show again in each trial.
        self.work(worker, &results, self.cases.len(), run_time);
        let trace_hash = lock(&results).tally.trace_hash;
        let mut twins = Vec::new();
        if lock(&results).failures.is_empty() {
            let jobs = if run_time < SHARED_TIME { self.jobs.get() } else { 1 };
            twins.extend((1..jobs.min(planned / LEAST_TRIALS_A_JOB)).map(|_| worker.quiet_twin()));
            thread::scope(|scope| {
                for twin in &mut twins {
                    scope.spawn(|| self.work(twin, &results, planned, run_time));
                }
                self.work(worker, &results, planned, run_time);
            });
        }
        let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        let (failures, saved) = self.save(&mut results, worker);
        let sum = |part: fn(&Plan) -> u64| plans.iter().map(|it| part(&it.1)).sum::<u64>();
        let errors = (results.spent[1].0 as usize).saturating_sub(self.cases.len());
        let sweep = Swept {
            io_calls: sum(|it| it.io_calls),
            runs: planned as u64,
            points: Some(Share { tried: results.points.len(), all: sum(|it| it.points) as usize }),
            errors: Some(Share { tried: errors, all: sum(|it| it.all_errors) as usize }),
            ..Swept::default()
        };
        let is_short = results.tally.seeds < sweep.runs;
        let usual = if is_short { Ending::FirstFailure } else { Ending::Complete };
        let cpu_time = twins.iter().chain([&*worker]).map(Worker::cpu_time).sum::<Duration>();
        let summary = Summary {
            sweep: Some(sweep),
            ending: results.ending.unwrap_or(usual),
            cpu_seconds: cpu_time.as_secs_f64(),
            failures,
            ..Summary::new(worker, Tally { trace_hash, ..results.tally }, began)
        };
        Ok((summary, results.error.map_or(saved, Err)))
    }

    fn trials(&self, plans: &[(usize, Plan)]) -> Vec<(usize, Trial)> {
        let mut trials = Vec::from_iter((0..self.cases.len()).map(|way| (way, Trial::default())));
        for (way, plan) in plans {
            trials.extend(plan.crashes.iter().map(|&it| (*way, it)));
        }
        for (way, plan) in plans {
            let fitting = ERROR_TIME.div_duration_f64(plan.time) as usize / plans.len();
            let count = self.runs.unwrap_or(fitting.max(LEAST_ERRORS));
            trials.extend(plan.errors.iter().take(count).map(|&it| (*way, it)));
        }
        trials
    }

    /// Makes the trials before the one at `end`.
    fn work(&self, worker: &mut Worker, results: &Mutex<Results>, end: usize, run_time: Duration) {
        let mut batch = 0..0;
        loop {
            let (way, trials) = {
                let mut results = lock(results);
                if batch.is_empty() {
                    batch = results.take_batch(end);
                }
                if batch.is_empty() || self.must_stop(&mut results) {
                    return;
                }
                let trials = &results.trials[batch.clone()];
                (trials[0].0, Vec::from_iter(trials.iter().map(|it| it.1)))
            };
            let began = Instant::now();
            let tried = worker.try_migration(&self.cases[way], &trials, self.fail_fast);
            let mut results = lock(results);
            match tried {
                Ok(tried) => batch.start += results.record(batch.start, tried, began.elapsed()),
                Err(error) => return results.give_up(error),
            }
            let done = Share { tried: results.tally.seeds as usize, all: results.trials.len() };
            (self.watcher)(done, results.tally.failed, results.time_left(run_time));
        }
    }

    fn must_stop(&self, results: &mut Results) -> bool {
        if self.deadline.is_some_and(|it| Instant::now() > it) {
            results.ending = results.ending.max(Some(Ending::TimeUp));
        }
        let is_enough = |at: Instant| self.fail_fast || at.elapsed() > TIME_AFTER_FAILURE;
        results.ending.is_some() || results.failed_at.is_some_and(is_enough)
    }

    fn save(&self, results: &mut Results, worker: &Worker) -> (Vec<Finding>, Result<()>) {
        results.failures.sort_by_key(|it| it.0);
        let (mut findings, mut saved) = (Vec::new(), Ok(()));
        for (place, failure, count) in results.failures.drain(..) {
            let (way, trial) = results.trials[place];
            let (case, plant) = (trial.case(&self.cases[way]), worker.target().plant.clone());
            let effort = Effort { seeds_to_find: place as u64 + 1, ..Effort::default() };
            let mut finding =
                Finding::new(SavedCase { plant, ..SavedCase::new(case) }, failure, effort);
            finding.set_count(count);
            saved = saved.and(self.folder.save(&place.to_string(), &mut finding));
            findings.push(finding);
        }
        (findings, saved)
    }
}

impl Results {
    fn new(trials: Vec<(usize, Trial)>) -> Self {
        let (next, tally, failures, failed_at, points, spent, ending, error) = Default::default();
        Self { trials, next, tally, failures, failed_at, points, spent, ending, error }
    }

    /// Some trials of one case, which are all crashes or all runs.
    fn take_batch(&mut self, end: usize) -> Range<usize> {
        let (start, kind) = (self.next, |it: &(usize, Trial)| (it.0, it.1.point.is_some()));
        let mut alike = self.trials[start..end].chunk_by(|one, other| kind(one) == kind(other));
        self.next += alike.next().map_or(0, <[_]>::len).min(BATCH_TRIALS);
        start..self.next
    }

    /// Gives how many were made.
    fn record(&mut self, start: usize, Tried { tally, failures }: Tried, time: Duration) -> usize {
        let made = &self.trials[start..][..tally.seeds as usize];
        self.points.extend(made.iter().filter_map(|(way, trial)| Some((*way, trial.point?))));
        let spent = &mut self.spent[usize::from(self.trials[start].1.point.is_none())];
        *spent = (spent.0 + made.len() as u32, spent.1 + time);
        for (place, failure) in failures.into_iter().map(|(at, it)| (start + at, it)) {
            self.failed_at.get_or_insert_with(Instant::now);
            let is_like = |it: &&mut (_, Failure, _)| {
                (it.1.check, &it.1.symptom) == (failure.check, &failure.symptom)
            };
            match self.failures.iter_mut().find(is_like) {
                Some(known) if known.0 < place => known.2 += 1,
                Some(known) => *known = (place, failure, known.2 + 1),
                None => self.failures.push((place, failure, 1)),
            }
        }
        self.tally += tally;
        made.len()
    }

    /// The runs without faults were made beforehand, and tell nothing of how long the others take.
    fn time_left(&self, run_time: Duration) -> Duration {
        let crashes = self.trials.iter().filter(|it| it.1.point.is_some()).count() as u32;
        let [(crashed, crash_time), (ran, time)] = self.spent;
        let each_run = if crashed < crashes || ran < 4 { run_time } else { time / ran };
        let runs = self.trials.len() as u32 - crashes;
        crash_time / crashed.max(1) * (crashes - crashed) + each_run * (runs - ran)
    }

    fn give_up(&mut self, error: Error) {
        self.ending = self.ending.max(Some(Ending::of(&error)));
        if !matches!(error, Error::Interrupted) {
            self.error.get_or_insert(error);
        }
    }
}

/// A job that panics ends the program, so a poisoned results is only read on the way out.
fn lock(results: &Mutex<Results>) -> MutexGuard<'_, Results> {
    results.lock().unwrap_or_else(PoisonError::into_inner)
}
