//! Runs a case on a target and writes down what happens. It judges nothing.
//!
//! Steps begin in the order of the list. A step waits until its connection is free, and until the
//! step before it has ended or has used up its lead. A connection that is asleep in a busy handler
//! holds nobody up: its next steps queue behind it, so the rival that it waits for can go on.
//!
//! After a crash or a reopen, the harness inspects a *copy* of the disk. The real one is left for
//! the following steps to recover, under their own faults and timing. A kill that leaves another
//! process with the database open gets no inspection: what the survivors see next is the test.

mod application;
mod inspect;
mod isolated;
mod last_reading;
mod migration;
mod odd_files;
mod pipe;
mod process;
mod reading;
mod rehearsal;
mod replication;
mod scheduler;
mod session;
mod setup;
mod stage;
mod start;

use std::collections::BTreeSet;
use std::rc::Rc;

use crate::case::{Action, Case, Fault, FaultKind};
use crate::history::{History, Occasion};
use crate::sql::{HARNESS_COLLATION, HARNESS_FUNCTION, UNDECLARED_FUNCTION};
use crate::target::{Connection, Target};
use crate::value::SqlError;
use crate::world::{self, Disk, World};
use application::Observer;
pub(crate) use isolated::{alone_within, roomy_world};
pub(crate) use migration::review;
pub(crate) use reading::{applied, check_database, check_invariants, read_state};
pub(crate) use rehearsal::{OTHER_TARGET, has_foreign_keys, rehearse, slips};
use replication::Follower;
use scheduler::Scheduler;
pub(crate) use setup::{files as start_files, opening};
use stage::{Job, Stage, Work};

/// The name of the database on the simulated disk.
pub(crate) const DATABASE_PATH: &str = "sim.db";

/// Whether the history keeps every call to the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Detail {
    Results,
    EveryCall,
}

pub(crate) fn run(case: &Case, target: &Rc<dyn Target>, detail: Detail) -> History {
    let observer = Observer::of(case, target);
    crate::beacon::begin_run(case.steps.len());
    let disk = observer.as_ref().map_or_else(Disk::default, Observer::first_disk);
    let mut world = World::new(disk);
    world.fragile_sector_bytes =
        (!case.settings.powersafe_overwrite).then_some(case.settings.sector_bytes as usize);
    world.is_strict = case.settings.strict_disk;
    let mut faults = case.steps.iter().flat_map(|step| &step.faults);
    world.is_low_on_memory = faults.any(|fault| fault.kind == FaultKind::AllocationError);
    world.io = (detail == Detail::EveryCall).then(Vec::new);
    let stage = Rc::new(Stage::new(target.clone(), case, observer));
    world.processes = stage.layout.clone();
    let (replication, world) = world.enter(|| {
        let follower = stage.replicates.then(|| Follower::new(stage.clone(), &case.settings));
        let mut run =
            Run { stage: stage.clone(), scheduler: Scheduler::new(stage.clone()), follower };
        for index in 0..case.steps.len() {
            run.step(case, index);
        }
        run.finish(case.steps.len());
        run.follower.map(Follower::finish)
    });
    History {
        settings: case.settings.clone(),
        records: stage.records.take(),
        inspections: stage.inspections.take(),
        kills: stage.kills.take(),
        odd_files: stage.odd_files.take(),
        trials: stage.trials.take(),
        breakdown: stage.breakdown.take(),
        replication,
        observations: stage.observer.as_ref().map(Observer::observations),
        trace_hash: world.trace_hash(),
        faults: world.fired,
        io: world.io.unwrap_or_default(),
    }
}

/// Gives a connection the functions and the collation that generated SQL may use.
pub(crate) fn register_functions(
    target: &dyn Target,
    connection: &dyn Connection,
) -> Result<(), SqlError> {
    let capabilities = target.capabilities();
    if capabilities.registers_collations() {
        connection.register_collation(HARNESS_COLLATION.0, HARNESS_COLLATION.1)?;
    }
    if capabilities.registered_functions {
        connection.register_function(HARNESS_FUNCTION.0, HARNESS_FUNCTION.1)?;
        if capabilities.replication {
            connection.register_undeclared_function(UNDECLARED_FUNCTION, HARNESS_FUNCTION.1)?;
        }
    }
    Ok(())
}

struct Run {
    stage: Rc<Stage>,
    scheduler: Scheduler,
    follower: Option<Follower>,
}

impl Run {
    fn step(&mut self, case: &Case, index: usize) {
        let step = &case.steps[index];
        if self.stage.is_broken() {
            return;
        }
        let crash = |fault| world::with(|world| world.kill(Some(fault), Some(index)));
        match step.action {
            Action::Heal => world::with(World::heal),
            Action::ProcessKill | Action::PowerLoss { .. } => {
                step.action.crash().into_iter().for_each(crash)
            }
            Action::KillOne { process } => self.scheduler.kill(process, index),
            Action::Handover { .. } => {
                crash(Fault::new(FaultKind::ProcessKill, 1));
                self.recover();
                self.stage.hand_over();
            }
            Action::Reopen | Action::OddFiles { .. } => {
                self.settle();
                self.close_all(&Job::of_step(index, step));
                if let Action::OddFiles { seed } = step.action {
                    odd_files::audit(&self.stage, case, index, seed);
                }
            }
            _ => {
                self.scheduler.wait_until_free(step.conn);
                self.recover();
                self.scheduler.begin(step.conn, Job::of_step(index, step));
            }
        }
        self.recover();
    }

    /// Lets the running steps end, and heals the disk.
    fn settle(&mut self) {
        self.scheduler.wait_for_all();
        self.recover();
        world::with(World::heal);
    }

    /// Closes the connections one by one. The last close, which has the most to do, gets the job's faults.
    fn close_all(&mut self, job: &Job) {
        let mut open = self.scheduler.open_connections();
        while let Some(conn) = open.pop() {
            let faults = if open.is_empty() { job.faults.clone() } else { Vec::new() };
            self.scheduler
                .begin(conn, Job { work: Work::Act(Action::Close), faults, timing: None, ..*job });
        }
        if world::with(|world| world.death.is_none()) {
            world::with(World::heal);
            inspect::copy_of_disk(&self.stage, Occasion::Reopen, job.step);
        }
    }

    /// If every process has died, lets their tasks run out, reboots, and inspects what is left.
    /// Either way, the replica gets what has been shipped to it.
    fn recover(&mut self) {
        if let Some(follower) = &mut self.follower {
            follower.keep_up();
        }
        let Some(death) = world::with(|world| world.death) else { return };
        self.scheduler.run_out();
        if self.stage.is_broken() {
            return;
        }
        world::with(World::reboot);
        let is_kill = death.fault.is_some_and(|fault| fault.kind == FaultKind::ProcessKill);
        let occasion = if is_kill { Occasion::ProcessKill } else { Occasion::PowerLoss };
        inspect::copy_of_disk(&self.stage, occasion, death.step);
        if let Some(follower) = &mut self.follower {
            follower.after_crash(death.step);
        }
    }

    /// With the faults stopped: looks through each connection, audits and commits once more in each
    /// process, ships, and closes.
    fn finish(&mut self, step_count: usize) {
        self.settle();
        let open = self.scheduler.open_connections();
        for &conn in &open {
            self.scheduler.begin(conn, Job::after(step_count, Work::WindDown));
        }
        let first = open.first().copied().unwrap_or(0);
        if let Some(observer) = &self.stage.observer {
            observer.read_at_end();
            self.scheduler.begin(first, Job::after(step_count, Work::Act(Action::Invariants)));
        }
        let mut audited = BTreeSet::new();
        for conn in [first].into_iter().chain(open) {
            if audited.insert(self.stage.process_of(conn)) {
                self.scheduler.begin(conn, Job::after(step_count, Work::Audit));
            }
        }
        if self.stage.replicates {
            self.scheduler.begin(first, Job::after(step_count, Work::Act(Action::Replicate)));
        }
        self.close_all(&Job::after(step_count, Work::Act(Action::Close)));
        self.recover();
    }
}
