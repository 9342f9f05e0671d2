//! The simulated outside: a disk, locks, a clock, and the pauses at which connections take turns.
//!
//! Every call that a target makes goes through [`call`]. The call draws a delay from its step's own
//! seed and pauses its task; the scheduler resumes whichever task is due first; then the step's
//! faults get their chance; then the call takes effect. Time is virtual, and nothing here reads the
//! real clock or a run-wide random stream, so a case always unfolds the same way.
//!
//! Each connection is in a process. A process owns its handles, and may [die](death) by itself.

mod activity;
mod death;
mod dice;
mod disk;
mod host;
mod locks;
mod memory;
mod names;
mod open_files;
mod tap;
mod task;
mod trace;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::io;
use std::rc::Rc;

pub(crate) use activity::{Activity, Effects, Marks, Waits};
pub(crate) use death::{Death, Upkeep};
pub(crate) use dice::Dice;
pub(crate) use disk::{Disk, Files, Inode, Tearing};
pub use host::{Host, HostFile};
pub use locks::Lock;
pub(crate) use locks::Locks;
pub use memory::Region;
pub(crate) use names::Names;
pub(crate) use tap::{Change, Handle, Tap};
pub(crate) use task::{Panic, Progress, Task, pause};

use crate::case::{Call, ConnectionId, Fault, FaultKind, FileRole, ProcessId, Processes};

/// The wall clock at the first step: 2024-01-01 00:00:00 UTC.
pub(crate) const EPOCH_SECONDS: i64 = 1_704_067_200;

/// How much sleep one tick stands for.
const TICK_MICROSECONDS: u128 = 20;

/// A task pauses at least this often, so that whoever resumes it can tell that it never ends.
const CALLS_BETWEEN_PAUSES: u64 = 1000;

thread_local! {
    static WORLD: RefCell<Option<Box<World>>> = const { RefCell::new(None) };
    /// Of the current world. It is asked at every allocation, which has to be quick.
    static LOW_ON_MEMORY: Cell<bool> = const { Cell::new(false) };
}

/// A point in the total order of a run's events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Moment(pub u64);

/// One call to the host, for reports.
#[derive(Clone, Debug)]
pub(crate) struct IoEvent {
    pub at: Moment,
    pub step: Option<usize>,
    pub conn: ConnectionId,
    pub request: Request,
    pub fault: Option<FaultKind>,
}

/// What a call asks for.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct Request {
    pub call: Call,
    pub file: FileRole,
    pub offset: u64,
    pub length: u64,
    /// It is a write beyond the file's end.
    pub grows: bool,
    /// It takes a lock or a mapping, as opposed to giving one up or asking about one.
    pub acquires: bool,
}

impl Request {
    fn new(call: Call, file: FileRole) -> Self {
        Self { call, file, offset: 0, length: 0, grows: false, acquires: false }
    }

    fn can_meet(&self, fault: &Fault) -> bool {
        let needs_acquiring = matches!(fault.kind, FaultKind::LockError | FaultKind::MapError);
        fault.kind.can_hit(self.call)
            && fault.file.is_none_or(|only| only == self.file)
            && (self.acquires || !needs_acquiring)
    }
}

#[derive(Default)]
pub(crate) struct World {
    pub disk: Disk,
    /// The size of the sectors that a torn write damages whole. None if overwrites are powersafe.
    pub fragile_sector_bytes: Option<usize>,
    /// As [`Settings::strict_disk`](crate::case::Settings::strict_disk) says.
    pub is_strict: bool,
    /// Some allocation of the run is to fail.
    pub is_low_on_memory: bool,
    pub processes: Processes,
    pub tick: u64,
    /// While there is one, only the tasks of the dead may run.
    pub death: Option<Death>,
    pub fired: BTreeMap<FaultKind, u64>,
    /// Kept only if it starts as `Some`.
    pub io: Option<Vec<IoEvent>>,
    /// The files as they were whenever an operation began to write to the WAL or journal. Kept only
    /// if it starts as `Some`.
    pub copies: Option<Vec<(Moment, Files)>>,
    /// Is told of each call, and of what it changes.
    pub tap: Option<Rc<RefCell<dyn Tap>>>,
    /// How far a file may grow beyond the usual limit.
    pub extra_file_bytes: u64,
    /// The connection whose task is running.
    pub running: ConnectionId,
    /// Up to this tick nobody else is due, so the running task's calls needn't pause for their turn.
    pub free_until: Option<u64>,
    /// The connection that last wrote to the WAL or journal.
    last_logger: ConnectionId,
    activities: Vec<Activity>,
    /// The faults that last until healed.
    standing: Vec<Fault>,
    open_files: open_files::OpenFiles,
    mappings: memory::Mappings,
    /// Calls take no turn and meet no fault, inside [`Host::between_processes`].
    is_seamless: bool,
    moment: Moment,
    randomness: Dice,
    trace: trace::Trace,
}

impl World {
    pub fn new(disk: Disk) -> Self {
        Self { disk, ..Self::default() }
    }

    /// Runs `body` with this as the thread's world, and returns the world as it is left.
    pub fn enter<T>(self, body: impl FnOnce() -> T) -> (T, Box<World>) {
        let was_low = LOW_ON_MEMORY.replace(self.is_low_on_memory);
        let outer = WORLD.replace(Some(Box::new(self)));
        let result = body();
        LOW_ON_MEMORY.set(was_low);
        (result, WORLD.replace(outer).expect("the world that was entered"))
    }

    pub fn activity(&mut self, conn: ConnectionId) -> &mut Activity {
        let index = usize::from(conn);
        if self.activities.len() <= index {
            self.activities.resize_with(index + 1, Activity::default);
        }
        &mut self.activities[index]
    }

    pub fn current(&mut self) -> &mut Activity {
        self.activity(self.running)
    }

    /// A moment later than every one so far.
    pub fn stamp(&mut self) -> Moment {
        self.moment.0 += 1;
        self.moment
    }

    /// Makes `observation` part of the trace hash.
    pub fn trace(&mut self, observation: &impl Hash) {
        observation.hash(&mut self.trace);
    }

    pub fn trace_hash(&self) -> u64 {
        self.trace.finish()
    }

    pub fn seed_randomness(&mut self, seed: u64) {
        self.randomness = Dice::new(seed);
    }

    /// Adds to [`Self::copies`], if they are kept.
    pub fn copy_files(&mut self) {
        if let Some(mut copies) = self.copies.take() {
            copies.push((self.stamp(), self.disk.files().collect()));
            self.copies = Some(copies);
        }
    }

    /// Copies the files, unless the write just goes on with the last one. An operation that has rolled
    /// a hot journal back may let a rival commit before its own turn.
    fn before_log_write(&mut self) {
        let last_logger = std::mem::replace(&mut self.last_logger, self.running);
        if last_logger != self.running || self.current().effects.logged_at.is_none() {
            self.copy_files();
        }
    }

    pub fn heal(&mut self) {
        self.standing.clear();
    }

    pub fn is_shared(&self) -> bool {
        self.processes.are_several()
    }

    fn running_process(&self) -> ProcessId {
        self.processes.of(self.running)
    }

    fn tell(&self, change: Change) {
        self.tap.iter().for_each(|tap| tap.borrow_mut().note(change));
    }

    fn count(&mut self, kind: FaultKind) {
        *self.fired.entry(kind).or_default() += 1;
    }

    /// Decides a call's fate once its turn has come: it goes ahead, perhaps under a fault, or the process is dead.
    fn admit(&mut self, request: Request) -> io::Result<Option<Fault>> {
        if self.death.is_some() {
            return Err(io::Error::other("the process is dead"));
        }
        if self.is_seamless {
            return Ok(None);
        }
        let fault = self.fault_for(request);
        let (conn, step) = (self.running, self.current().step);
        let kind = fault.map(|fault| fault.kind);
        let Request { call, file, offset, length, .. } = request;
        let summary = u64::from(conn) << 16 | (call as u64) << 8 | file as u64;
        self.trace(&(summary, offset, length));
        let at = self.stamp();
        if let Some(io) = &mut self.io {
            io.push(IoEvent { at, step, conn, request, fault: kind });
        }
        if self.tap.is_some() && !self.current().shielded {
            self.tell(Change::Call(request));
        }
        match kind {
            Some(kind) if kind.is_crash() => {
                match kind {
                    FaultKind::ProcessKill => self.kill_one(self.running_process(), step),
                    _ => self.kill(fault, step),
                }
                return Err(io::Error::other("the process is dead"));
            }
            Some(kind) => {
                let effects = &mut self.current().effects;
                effects.faulted = true;
                effects.marks.read_failed |= call == Call::Read;
                effects.marks.read_corrupt |= kind == FaultKind::CorruptRead;
                self.count(if kind == FaultKind::LossySync { FaultKind::SyncError } else { kind });
            }
            None => {}
        }
        Ok(fault)
    }

    /// A statement has reported success. That is a [`Call::Return`] if a fault waits for one.
    pub fn note_success(&mut self) {
        let Some(fault) = self.current().fault_for_return() else { return };
        let request = |name: &String| Request::new(Call::Return, host::role_of(name));
        let request = self.disk.names_at_risk().map(request).find(|it| it.can_meet(&fault));
        // The crash has no call to fail.
        let _ = request.map(|request| self.admit(request));
    }

    fn fails_allocation(&mut self) -> bool {
        let fails = self.death.is_none() && self.current().fails_allocation();
        if fails {
            self.count(FaultKind::AllocationError);
        }
        fails
    }

    fn fault_for(&mut self, request: Request) -> Option<Fault> {
        let activity = self.current();
        if activity.shielded {
            return None;
        }
        match activity.fault_at(&request) {
            Some(fault) if fault.kind.is_crash() => return Some(fault),
            Some(fault) if fault.until_healed || fault.kind == FaultKind::DiskFull => {
                self.standing.push(fault)
            }
            Some(fault) => return Some(fault),
            None => {}
        }
        self.standing.iter().copied().find(|fault| match fault.kind {
            FaultKind::DiskFull => request.grows,
            _ => request.can_meet(fault),
        })
    }
}

/// Uses the thread's world, which the caller knows to exist.
pub(crate) fn with<T>(body: impl FnOnce(&mut World) -> T) -> T {
    try_with(body).expect("a simulation is running")
}

fn try_with<T>(body: impl FnOnce(&mut World) -> T) -> io::Result<T> {
    let result = WORLD.with_borrow_mut(|world| world.as_deref_mut().map(body));
    result.ok_or_else(|| io::Error::other("no simulation is running on this thread"))
}

/// A panic ends the run at once: what its unwinding does must not reach the disk.
fn note_panic() {
    WORLD.with(|world| {
        if let Ok(Some(world)) = world.try_borrow_mut().as_deref_mut() {
            world.kill(None, None);
        }
    });
}

/// Waits for the running task's turn, `extra_ticks` later than its pace alone would have it.
fn wait_turn(extra_ticks: u64) -> io::Result<()> {
    let takes_turn = try_with(|world| {
        if world.is_seamless {
            return false;
        }
        let (now, free_until) = (world.tick, world.free_until.filter(|_| world.death.is_none()));
        let activity = world.current();
        activity.effects.calls += 1;
        activity.sleeping = extra_ticks > 0;
        activity.due = now.saturating_add(activity.delay()).saturating_add(extra_ticks);
        let is_next = free_until.is_some_and(|last| activity.due <= last)
            && !activity.sleeping
            && !activity.effects.calls.is_multiple_of(CALLS_BETWEEN_PAUSES);
        if is_next {
            world.tick = activity.due;
            crate::beacon::pulse();
        }
        !is_next
    })?;
    if takes_turn {
        pause();
    }
    Ok(())
}

/// Makes one call to the outside. `effect` gets the fault that hits it, if one does.
fn call<T>(
    request: impl FnOnce(&World) -> Request,
    effect: impl FnOnce(&mut World, Option<Fault>) -> io::Result<T>,
) -> io::Result<T> {
    wait_turn(0)?;
    try_with(|world| {
        let fault = world.admit(request(world))?;
        effect(world, fault)
    })?
}
