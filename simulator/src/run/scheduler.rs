//! Decides which connection runs next.
//!
//! Each open connection is a task. A task that calls the host names the tick at which the call is
//! due, and pauses. The scheduler always resumes the task that is due first, the lowest connection
//! on a tie, and moves the clock there. All variety in the order comes from the steps' own delays.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::isolated::MAX_CALLS;
use super::session;
use super::stage::{Job, Stage};
use crate::case::{ConnectionId, ProcessId};
use crate::history::{Breakdown, BreakdownCause, Kill};
use crate::world::{self, Death, Progress, Task, World};

pub(super) struct Scheduler {
    stage: Rc<Stage>,
    /// By connection. A task lives as long as its connection is open.
    tasks: Vec<Option<Task>>,
}

impl Scheduler {
    pub fn new(stage: Rc<Stage>) -> Self {
        Self { stage, tasks: Vec::new() }
    }

    pub fn open_connections(&self) -> Vec<ConnectionId> {
        (0..=ConnectionId::MAX)
            .zip(&self.tasks)
            .filter_map(|(conn, task)| task.as_ref().map(|_| conn))
            .collect()
    }

    /// Waits until the connection has nothing to do, or is asleep.
    pub fn wait_until_free(&mut self, conn: ConnectionId) {
        while !self.is_idle(conn)
            && !world::with(|world| world.activity(conn).sleeping)
            && self.advance(u64::MAX)
        {}
    }

    pub fn wait_for_all(&mut self) {
        while self.advance(u64::MAX) {}
    }

    /// Gives a connection a job, and returns when the next may begin.
    pub fn begin(&mut self, conn: ConnectionId, job: Job) {
        let now = world::with(|world| world.tick);
        let deadline = job.timing.map_or(u64::MAX, |timing| now.saturating_add(timing.lead.into()));
        if self.is_idle(conn) {
            world::with(|world| world.activity(conn).due = now);
        }
        self.stage.queue(conn, |queue| queue.push_back(job));
        while !self.is_idle(conn) && self.advance(deadline) {}
        if !self.is_idle(conn) && deadline != u64::MAX {
            world::with(|world| world.tick = deadline);
        }
    }

    /// Kills a process, unless it has nothing to lose while others have.
    pub fn kill(&mut self, process: ProcessId, step: usize) {
        let living = self.living_processes();
        if living.contains(&process) || living.is_empty() || !self.stage.layout.are_several() {
            world::with(|world| world.kill_one(process, Some(step)));
            self.reap();
        }
    }

    /// After every process has died: resumes each task until it has ended, and drops the waiting jobs.
    pub fn run_out(&mut self) {
        self.run_out_where(|_| true);
    }

    fn run_out_where(&mut self, is_dead: impl Fn(&ConnectionId) -> bool) {
        while let open @ [_, ..] =
            &Vec::from_iter(self.open_connections().into_iter().filter(&is_dead))[..]
        {
            for &conn in open {
                self.resume(conn);
            }
        }
        let mut queues = self.stage.queues.borrow_mut();
        let numbered = (0..=ConnectionId::MAX).zip(queues.iter_mut());
        numbered.filter(|(conn, _)| is_dead(conn)).for_each(|(_, queue)| queue.clear());
    }

    /// If one process has died and others live, clears it away so that they can go on.
    fn reap(&mut self) {
        let death = world::with(|world| world.death);
        let Some(Death { victim: Some(process), step, .. }) = death else { return };
        if self.living_processes().iter().all(|&it| it == process) {
            return;
        }
        let (stage, upkeep) = (self.stage.clone(), world::with(|world| world.upkeep_of(process)));
        self.run_out_where(|&conn| stage.process_of(conn) == process);
        if !stage.is_broken() {
            world::with(|world| world.reap(process));
            let at = world::with(World::stamp);
            stage.note_kill(Kill { process, step, at, upkeep });
        }
    }

    /// Those with a connection that is open, or is about to open.
    fn living_processes(&self) -> BTreeSet<ProcessId> {
        let queues = self.stage.queues.borrow();
        let waiting = (0..=ConnectionId::MAX).zip(queues.iter()).filter(|it| !it.1.is_empty());
        let all = waiting.map(|(conn, _)| conn).chain(self.open_connections());
        all.map(|conn| self.stage.process_of(conn)).collect()
    }

    fn is_idle(&self, conn: ConnectionId) -> bool {
        self.stage.queue(conn, |queue| queue.is_empty())
    }

    /// Runs the next call that is due by `deadline`. Returns `false` if there is none, or no process lives.
    fn advance(&mut self, deadline: u64) -> bool {
        let next = world::with(|world| {
            let queues = self.stage.queues.borrow();
            let working = || {
                let numbered = (0..=ConnectionId::MAX).zip(queues.iter());
                numbered.filter(|(_, queue)| !queue.is_empty()).map(|(conn, _)| conn)
            };
            let (due, conn) = working().map(|conn| (world.activity(conn).due, conn)).min()?;
            (due <= deadline && world.death.is_none()).then(|| {
                let rivals = working().filter(|&other| other != conn);
                let limits =
                    rivals.map(|it| world.activity(it).due.saturating_sub((it < conn).into()));
                world.free_until = Some(limits.fold(deadline, u64::min));
                world.tick = world.tick.max(due);
                conn
            })
        });
        let Some(conn) = next else { return false };
        self.resume(conn);
        self.reap();
        true
    }

    fn resume(&mut self, conn: ConnectionId) {
        crate::beacon::at(
            self.stage.queue(conn, |queue| queue.front().and_then(|job| job.step)),
            conn,
        );
        let index = usize::from(conn);
        self.tasks.resize_with(self.tasks.len().max(index + 1), || None);
        world::with(|world| world.running = conn);
        let task = self.tasks[index].get_or_insert_with(|| {
            let stage = self.stage.clone();
            Task::new(move || session::serve(&stage, conn))
        });
        let progress = task.resume();
        let (step, calls) = world::with(|world| {
            world.free_until = None;
            (world.current().step, world.current().effects.calls)
        });
        let cause = match progress {
            Progress::Paused if calls < MAX_CALLS => return,
            Progress::Paused => Some(BreakdownCause::Hang),
            Progress::Panicked(message) => Some(BreakdownCause::Panic(message)),
            Progress::Finished => None,
        };
        self.tasks[index] = None;
        if let Some(cause) = cause {
            self.stage.break_down(Breakdown { step, conn: Some(conn), cause });
        }
    }
}
