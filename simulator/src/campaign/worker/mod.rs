//! A simulator in a process of its own.
//!
//! A [`Worker`] offers what a `Simulator` does. If the target takes the process down, the answer
//! is a `panic` or `hang` failure like any other, and the next request starts a new process.

mod confine;
mod death;
mod process;
mod protocol;
mod question;
mod serve;
mod watchdog;

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde::de::DeserializeOwned;

pub(super) use protocol::{Batch, FailedSeed, Tried};
pub(crate) use serve::serve;
pub(crate) use watchdog::Limits;

use super::timeline::Timeline;
use super::{Error, Plan, Result, Source, Tally, TargetKind, TargetSpec};
use crate::case::application::Snapshot;
use crate::case::{Case, Settings};
use crate::generate::Recipe;
use crate::migrator::Trial;
use crate::promise::Check;
use crate::verdict::{Failure, Verdict};
use death::{Death, exhausted_at};
use process::{Process, Response};
use protocol::{Order, Reply, Request, WireCase};

/// The hidden subcommand that makes the program a worker.
pub(crate) const SUBCOMMAND: &str = "worker";

/// A target may take this many times the reference's time over a statement before it has hung.
const SLOWEST_TARGET: u32 = 4;

/// Unless the user has said otherwise.
const MIGRATION_HANG: Duration = Duration::from_secs(120);

pub(crate) struct Worker {
    target: TargetSpec,
    target_name: String,
    limits: Limits,
    echo: bool,
    process: Option<Process>,
    /// What its earlier processes used.
    spent: Duration,
}

enum Answer<T> {
    Given(T),
    Refused(String),
    Died(Death),
}

impl Worker {
    /// Fails if the target can't be set up. With `echo`, what the target prints is passed on.
    pub fn start(target: &TargetSpec, limits: Limits, echo: bool) -> Result<Self> {
        let (target, target_name) = (target.clone(), String::new());
        let mut worker =
            Self { target, target_name, limits, echo, process: None, spent: Duration::ZERO };
        worker.revive()?;
        Ok(worker)
    }

    /// A worker for the same target, which passes nothing on, and starts when it is first needed.
    pub fn quiet_twin(&self) -> Self {
        let (target, target_name) = (self.target.clone(), self.target_name.clone());
        Self { target, target_name, echo: false, process: None, spent: Duration::ZERO, ..*self }
    }

    pub fn target(&self) -> &TargetSpec {
        &self.target
    }

    pub fn target_name(&self) -> &str {
        &self.target_name
    }

    pub fn cpu_time(&self) -> Duration {
        let running = self.process.as_ref().map(|it| it.beacon.cpu_microseconds.load(Relaxed));
        self.spent + Duration::from_micros(running.unwrap_or(0))
    }

    pub fn generate(&mut self, seed: u64, recipe: &Recipe) -> Result<Case> {
        let order = Order::Generate { seed, recipe: recipe.clone() };
        match self.ask::<WireCase>(order, self.limits)? {
            Answer::Given(case) => Ok(case.into()),
            Answer::Refused(reason) => Err(Error::Harness(reason)),
            Answer::Died(death) => Err(Error::Harness(death.describe())),
        }
    }

    /// Runs a case twice, and applies every check.
    pub fn replay(&mut self, case: &Case) -> Result<Verdict> {
        self.run(case, true, self.limits_for(case))
    }

    /// Runs a candidate of a shrink, under tight limits. One that can't be judged has no verdict.
    pub(super) fn try_candidate(&mut self, case: &Case, twice: bool) -> Option<Verdict> {
        self.run(case, twice, self.limits.tightened()).ok()
    }

    /// Runs the plan's seeds from the start of `positions`, and says which of them are left to run.
    pub(super) fn run_seeds(
        &mut self,
        plan: &Plan,
        positions: Range<u64>,
    ) -> Result<(Batch, [Range<u64>; 2])> {
        let Range { start, end } = positions;
        match self.ask::<Batch>(Order::Seeds { plan: plan.clone(), positions }, self.limits)? {
            Answer::Given(batch) => {
                let rest = start + batch.tally.seeds..end;
                Ok((self.unless_too_heavy(plan, batch)?, [start..start, rest]))
            }
            Answer::Refused(reason) => Err(Error::Harness(reason)),
            // The sum of the seeds before the fatal one died with the process, so they are left too.
            Answer::Died(death) => {
                let seed = death.seed.clamp(plan.seed(start), plan.seed(end - 1));
                let batch = self
                    .fatal_seed(plan, seed, &death)
                    .map_err(|error| error.at(&Source::Seed(seed)))?;
                let fatal = plan.position(seed);
                Ok((self.unless_too_heavy(plan, batch)?, [start..fatal, fatal + 1..end]))
            }
        }
    }

    /// Makes at least the first of a migration's trials.
    pub(super) fn try_migration(
        &mut self,
        case: &Case,
        trials: &[Trial],
        fail_fast: bool,
    ) -> Result<Tried> {
        let order = Order::Trials { case: case.into(), trials: trials.to_vec(), fail_fast };
        match self.ask(order, self.limits_for(case))? {
            Answer::Given(tried) => Ok(tried),
            Answer::Refused(reason) => Err(Error::Input(reason)),
            // The verdicts before the fatal trial died with the process.
            Answer::Died(Death { seed: done @ 1.., .. }) if trials.len() > 1 => self.try_migration(
                case,
                &trials[..(done as usize).min(trials.len() - 1)],
                fail_fast,
            ),
            Answer::Died(death) => {
                let mut tried = Tried::default();
                tried.add(death.verdict(case, self.limits_for(case))?);
                Ok(tried)
            }
        }
    }

    /// A real migration may sort or compute for long between two reads.
    fn limits_for(&self, case: &Case) -> Limits {
        let is_patient =
            self.limits.hang == Limits::DEFAULT.hang && case.lone_migration().is_some();
        Limits { hang: if is_patient { MIGRATION_HANG } else { self.limits.hang }, ..self.limits }
    }

    /// Lets the worker read the large databases of these settings.
    pub fn admit(&mut self, settings: &Settings) {
        let snapshots = settings.application.iter().flat_map(|it| it.snapshots());
        for path in snapshots.flat_map(Snapshot::paths) {
            if self.target.readable.insert(path) {
                self.retire();
            }
        }
    }

    /// There is none for a case that takes the process down.
    pub(super) fn timeline(&mut self, case: &Case, failure: &Failure) -> Result<Option<Timeline>> {
        let is_fatal = matches!(failure.check, Check::Hang | Check::Panic);
        let limits = if is_fatal { self.limits.tightened() } else { self.limits };
        match self.ask(Order::Trace { case: case.into(), failure: failure.clone() }, limits)? {
            Answer::Given(timeline) => Ok(Some(timeline)),
            Answer::Refused(reason) => Err(Error::Harness(reason)),
            Answer::Died(death) => death.verdict(case, limits).map(|_| None),
        }
    }

    /// Ends the process. The next request gets a new one.
    pub(super) fn retire(&mut self) {
        self.spent = self.cpu_time();
        self.process = None;
    }

    fn fatal_seed(&mut self, plan: &Plan, seed: u64, death: &Death) -> Result<Batch> {
        let case = self.generate(seed, &plan.recipe)?;
        let verdict = death.verdict(&case, self.limits)?;
        let (tally, steps) = (Tally::of(Source::Seed(seed), &verdict), case.steps.len());
        Ok(Batch {
            tally,
            failure: verdict.failure.map(|failure| FailedSeed { seed, steps, failure }),
        })
    }

    /// A statement that the reference can't get through either is no failure of the target's.
    fn unless_too_heavy(&mut self, plan: &Plan, mut batch: Batch) -> Result<Batch> {
        let Some((seed, Some(step))) =
            batch.failure.as_ref().map(|it| (it.seed, exhausted_at(&it.failure)))
        else {
            return Ok(batch);
        };
        let case = self.generate(seed, &plan.recipe)?;
        if !case.steps.get(step).is_some_and(|it| it.action.has_connection()) {
            return Ok(batch);
        }
        let reference = TargetSpec {
            kind: TargetKind::Sqlite,
            library: None,
            plant: None,
            ..self.target.clone()
        };
        let limits = Limits { hang: self.limits.hang / SLOWEST_TARGET, ..self.limits };
        let verdict = Self::start(&reference, limits, false)?.run(&case, false, limits)?;
        if verdict.failure.as_ref().and_then(exhausted_at).is_some() {
            let reason = format!("step {} is too much work, for the reference too", step + 1);
            let unjudged = Verdict { inconclusive: Some(reason), ..Verdict::default() };
            batch.tally += Tally { seeds: 0, ..Tally::of(Source::Seed(seed), &unjudged) };
            batch.tally.failed -= 1;
            batch.failure = None;
        }
        Ok(batch)
    }

    fn run(&mut self, case: &Case, twice: bool, limits: Limits) -> Result<Verdict> {
        self.admit(&case.settings);
        match self.ask(Order::Run { case: case.into(), twice }, limits)? {
            Answer::Given(verdict) => Ok(verdict),
            Answer::Refused(reason) => Err(Error::Harness(reason)),
            Answer::Died(death) => death.verdict(case, limits),
        }
    }

    fn ask<T: DeserializeOwned>(&mut self, order: Order, limits: Limits) -> Result<Answer<T>> {
        self.revive()?;
        self.exchange(order, limits)
    }

    fn revive(&mut self) -> Result<()> {
        if self.process.is_some() {
            return Ok(());
        }
        let broken = |error| Error::Harness(format!("can't start a worker process: {error}"));
        self.process = Some(Process::spawn(self.echo).map_err(broken)?);
        match self.exchange(Order::Load(self.target.clone()), self.limits)? {
            Answer::Given(name) => self.target_name = name,
            Answer::Refused(reason) => return Err(Error::Input(reason)),
            Answer::Died(death) => {
                return Err(Error::Input(format!("can't load the target: {}", death.describe())));
            }
        }
        Ok(())
    }

    fn exchange<T: DeserializeOwned>(&mut self, order: Order, limits: Limits) -> Result<Answer<T>> {
        let broken = |error| Error::Harness(format!("lost touch with a worker process: {error}"));
        let process =
            self.process.as_mut().ok_or_else(|| broken(std::io::ErrorKind::NotFound.into()))?;
        // Runs and questions can take long. The rest is needed to report on them, also after Ctrl-C.
        let is_run = matches!(order, Order::Seeds { .. } | Order::Run { .. });
        let is_patient = !is_run && !matches!(order, Order::Question(_) | Order::Trials { .. });
        let (answer, is_spent) =
            match process.ask(&Request { limits, order }, is_patient).map_err(broken)? {
                Response::Line(line) => {
                    let reply: Reply<T> =
                        serde_json::from_slice(&line).map_err(|error| broken(error.into()))?;
                    (
                        Ok(reply.answer.map_or_else(Answer::Refused, Answer::Given)),
                        reply.is_worn && is_run,
                    )
                }
                Response::Silence => (process.death().map(Answer::Died).map_err(broken), true),
                Response::Interrupt => (Err(Error::Interrupted), true),
            };
        if is_spent {
            self.retire();
        }
        answer
    }
}
