//! Takes a connection's jobs, and writes its operations into the history.

use super::is_dead;
use crate::case::ConnectionId;
use crate::history::{ConnectionState, Operation, Origin, Outcome, Record};
use crate::run::stage::{Job, Link, Stage, Work};
use crate::value::Rows;
use crate::world::{self, Activity, Effects, World};

/// Writes one connection's part of the history.
pub(super) struct Recorder<'a> {
    pub stage: &'a Stage,
    pub conn: ConnectionId,
    pub state: ConnectionState,
}

impl Recorder<'_> {
    /// Waits for a job and makes it the connection's activity. There is none once the process is dead.
    pub fn next_job(&self) -> Option<Work> {
        while !is_dead() {
            if let Some(job) = self.stage.queue(self.conn, |queue| queue.front().cloned()) {
                let Job { step, clock, work, faults, timing, .. } = job;
                world::with(|world| *world.current() = Activity::new(step, clock, timing, faults));
                return Some(work);
            }
            world::pause();
        }
        None
    }

    /// Something about the job that the connection is working on.
    pub fn job<T: Default>(&self, part: impl FnOnce(&Job) -> T) -> T {
        self.stage.queue(self.conn, |queue| queue.front().map(part)).unwrap_or_default()
    }

    pub fn end_job(&self) {
        self.stage.queue(self.conn, |queue| queue.pop_front());
        // The scheduler may be waiting for just this.
        world::with(|world| (world.current().sleeping, world.free_until) = (false, None));
    }

    /// Begins an operation. What begins after the process has died never happened.
    pub fn start(&self) -> Option<world::Moment> {
        world::with(|world| {
            world.current().effects = Effects::default();
            world.death.is_none().then(|| world.stamp())
        })
    }

    pub fn finish(
        &mut self,
        start: Option<world::Moment>,
        origin: Origin,
        operation: Operation,
        outcome: Outcome,
        after: Option<ConnectionState>,
    ) {
        let Some(start) = start else { return };
        let outcome = if is_dead() { Outcome::Interrupted } else { outcome };
        let after = after.filter(|_| outcome != Outcome::Interrupted).unwrap_or_default();
        let before = std::mem::replace(&mut self.state, after);
        let end = world::with(World::stamp);
        let (step, clock, Effects { faulted, wrote, logged_at, waits, marks, .. }) =
            world::with(|world| {
                let activity = world.current();
                (activity.step, activity.clock, activity.effects)
            });
        let conn = self.conn;
        let record = Record {
            step,
            conn,
            origin,
            operation,
            outcome,
            start,
            end,
            clock,
            logged_at,
            wrote,
            faulted,
            waits,
            marks,
            before,
            after,
        };
        self.stage.note_record(record);
    }

    /// Opens the connection, and records how that went.
    pub fn connect(&mut self) -> Option<Link> {
        let start = self.start();
        let (link, outcome) = match self.stage.connect(self.conn) {
            Ok((link, rows)) => (Some(link), Outcome::Done(Rows { rows, ..Rows::default() })),
            Err(error) => (None, Outcome::Failed(error)),
        };
        self.finish(start, Origin::Workload, Operation::Connect, outcome, None);
        link
    }
}
