//! The worker's side: it does as it is told until its parent hangs up.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use super::confine::confine;
use super::protocol::{Batch, FailedSeed, Order, Reply, Request, Tried, WireCase, send};
use super::watchdog::Watchdog;
use crate::beacon::{Beacon, SharedBeacon};
use crate::bytes::Store;
use crate::campaign::timeline::Timeline;
use crate::campaign::{Plan, Source, Tally};
use crate::case::Case;
use crate::migrator::Trial;
use crate::run::Detail;
use crate::simulator::Simulator;

/// A migration's trials are reported after this long, so that a sweep shows its progress and stops on time.
const BATCH_TIME: Duration = Duration::from_millis(500);

/// Standard input is a socket to the parent, and standard output is the beacon's file.
pub(crate) fn serve() -> io::Result<()> {
    let channel = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    channel.local_addr()?;
    let beacon =
        SharedBeacon::map(&File::from(io::stdout().as_fd().try_clone_to_owned()?))?.light();
    // SAFETY: plain system calls on descriptors and limits that this process owns.
    unsafe {
        // What a target prints must not land in the beacon, and its crashes need no core files.
        libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO);
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
    }
    let mut server = Server { beacon, watchdog: Watchdog::start(beacon)?, simulator: None };
    for line in BufReader::new(&channel).split(b'\n') {
        let request = serde_json::from_slice(&line?).map_err(|error| error.to_string());
        let answer = request.and_then(|request| server.answer(request));
        server.watchdog.note_cpu_time();
        send(&channel, &Reply { answer, is_worn: server.watchdog.is_worn() })?;
    }
    Ok(())
}

struct Server {
    beacon: &'static Beacon,
    watchdog: Watchdog,
    simulator: Option<Simulator>,
}

impl Server {
    fn answer(&mut self, request: Request) -> Result<Json, String> {
        self.watchdog.set_limits(request.limits);
        Ok(match (request.order, &self.simulator) {
            (Order::Load(target), _) => {
                let simulator = self.simulator.insert(target.simulator()?);
                Store::shared().open();
                confine(&target).map_err(|cause| format!("can't confine a worker: {cause}"))?;
                json!(simulator.target_name())
            }
            (_, None) => return Err("no target is loaded".into()),
            (Order::Generate { seed, recipe }, Some(simulator)) => {
                json!(WireCase::from(&simulator.generate(seed, &recipe)))
            }
            (Order::Seeds { plan, positions }, Some(simulator)) => {
                json!(self.run_seeds(simulator, &plan, positions))
            }
            (Order::Run { case, twice }, Some(simulator)) => {
                let run = if twice { Simulator::replay } else { Simulator::run_once };
                json!(run(simulator, &case.into()))
            }
            (Order::Question(question), Some(simulator)) => question.answer(simulator)?,
            (Order::Trials { case, trials, fail_fast }, Some(simulator)) => {
                json!(self.try_migration(simulator, &case.into(), &trials, fail_fast)?)
            }
            (Order::Trace { case, failure }, Some(simulator)) => {
                json!(Timeline::new(&simulator.history(&case.into(), Detail::EveryCall), &failure))
            }
        })
    }

    fn try_migration(
        &self,
        simulator: &Simulator,
        case: &Case,
        trials: &[Trial],
        fail_fast: bool,
    ) -> Result<Tried, String> {
        let (began, mut tried) = (Instant::now(), Tried::default());
        self.beacon.seed.store(0, Relaxed);
        if let [Trial { fault: None, .. }, ..] = trials {
            tried.add(simulator.run_once(case));
            return Ok(tried);
        }
        let goes_on = |verdict| {
            tried.add(verdict);
            self.beacon.seed.store(tried.tally.seeds, Relaxed);
            began.elapsed() < BATCH_TIME && (tried.failures.is_empty() || !fail_fast)
        };
        simulator.migrating(|migrator, policy| migrator.try_each(case, trials, policy, goes_on))?;
        Ok(tried)
    }

    fn run_seeds(&self, simulator: &Simulator, plan: &Plan, positions: Range<u64>) -> Batch {
        let mut batch = Batch::default();
        for seed in positions.map(|position| plan.seed(position)) {
            self.beacon.seed.store(seed, Relaxed);
            let (case, verdict) = simulator.run_seed(seed, &plan.recipe);
            batch.tally += Tally::of(Source::Seed(seed), &verdict);
            let steps = case.steps.len();
            batch.failure = verdict.failure.map(|failure| FailedSeed { seed, steps, failure });
            if batch.failure.is_some() || self.watchdog.is_worn() {
                break;
            }
        }
        batch
    }
}
