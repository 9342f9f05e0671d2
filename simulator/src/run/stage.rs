//! What the scheduler and the connections of one run share.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use super::application::Observer;
use super::last_reading::LastReading;
use super::pipe::{self, Pipe};
use super::process::{OpenDatabase, Process};
use super::{isolated, register_functions, setup};
use crate::case::{
    Action, Case, ConnectionId, Fault, ProcessId, Processes, Settings, Step, Synchronous, Timing,
};
use crate::content::Audit;
use crate::history::{Breakdown, Inspection, Kill, OddFile, Record};
use crate::interference::{Interference, Trial};
use crate::sql::Kind;
use crate::target::{Capabilities, Connection, Target, rows_of};
use crate::value::{Row, SqlError, Value};
use crate::world::{self, EPOCH_SECONDS};

pub(super) struct Stage {
    pub target: Rc<dyn Target>,
    pub capabilities: Capabilities,
    pub records: RefCell<Vec<Record>>,
    pub inspections: RefCell<Vec<Inspection>>,
    /// Of copies of the disk: by the target, and by real SQLite.
    pub last_audits: [LastReading<Audit>; 2],
    pub kills: RefCell<Vec<Kill>>,
    /// A kill has left it open whether a commit is there, and nobody has looked since.
    pub is_in_doubt: Cell<bool>,
    pub odd_files: RefCell<Vec<OddFile>>,
    pub trials: RefCell<Vec<Trial>>,
    pub breakdown: RefCell<Option<Breakdown>>,
    /// For each connection, its jobs: the first is the one that it is working on.
    pub queues: RefCell<Vec<VecDeque<Job>>>,
    /// Whether the run has a replica, which `pipe` leads to.
    pub replicates: bool,
    pub pipe: Pipe,
    busy_timeout: Duration,
    pub observer: Option<Observer>,
    /// Who opens the database. The last is in charge, and the first is the target.
    setups: RefCell<Vec<Rc<TargetSetup>>>,
    /// The case's, unless the target can have only one process.
    pub layout: Processes,
    processes: RefCell<BTreeMap<ProcessId, Rc<Process>>>,
}

/// An engine, and the statements that set up each of its connections.
struct TargetSetup {
    target: Rc<dyn Target>,
    setup: Vec<String>,
}

impl TargetSetup {
    /// The target, and real SQLite if it runs the steps up to a handover.
    fn all_of(target: &Rc<dyn Target>, case: &Case) -> Vec<Rc<Self>> {
        let sqlite = case.steps.iter().find_map(|step| {
            let Action::Handover { journal_mode } = step.action else { return None };
            let synchronous = Synchronous::Extra;
            let settings = Settings { journal_mode, synchronous, ..case.settings.clone() };
            Some(Self { target: isolated::bundled(), setup: settings.statements() })
        });
        let own = Self { target: target.clone(), setup: setup::opening(&case.settings) };
        [own].into_iter().chain(sqlite).map(Rc::new).collect()
    }
}

/// Something for a connection to do.
#[derive(Clone)]
pub(super) struct Job {
    pub step: Option<usize>,
    pub clock: i64,
    pub work: Work,
    pub faults: Vec<Fault>,
    pub timing: Option<Timing>,
    pub retries: u8,
    pub cross_check: bool,
}

#[derive(Clone, PartialEq)]
pub(super) enum Work {
    Act(Action),
    /// End any transaction, and show the connection's view of the schema.
    WindDown,
    /// Audit the database, then commit once.
    Audit,
}

impl Job {
    pub fn of_step(index: usize, step: &Step) -> Self {
        let (faults, timing) = (step.faults.clone(), step.timing);
        Self {
            step: Some(index),
            faults,
            timing,
            retries: step.retries,
            cross_check: step.cross_check,
            ..Self::after(index, Work::Act(step.action.clone()))
        }
    }

    /// The harness's own work, after the given number of steps.
    pub fn after(step_count: usize, work: Work) -> Self {
        Self {
            step: None,
            clock: EPOCH_SECONDS + step_count as i64,
            work,
            faults: Vec::new(),
            timing: None,
            retries: 0,
            cross_check: false,
        }
    }
}

/// A connection, and its share in the database. The fields drop in this order.
pub(super) struct Link {
    pub connection: Box<dyn Connection>,
    _database: Rc<OpenDatabase>,
}

impl Stage {
    pub fn new(target: Rc<dyn Target>, case: &Case, observer: Option<Observer>) -> Self {
        let may_share = target.capabilities().several_processes;
        Self {
            layout: if may_share { case.settings.processes.clone() } else { Processes::default() },
            replicates: pipe::is_called_for(case, &target.capabilities()),
            pipe: Pipe::default(),
            busy_timeout: Duration::from_millis(case.settings.busy_timeout_ms.into()),
            capabilities: target.capabilities(),
            setups: TargetSetup::all_of(&target, case).into(),
            target,
            records: RefCell::default(),
            inspections: RefCell::default(),
            last_audits: Default::default(),
            kills: RefCell::default(),
            is_in_doubt: Cell::new(false),
            odd_files: RefCell::default(),
            trials: RefCell::default(),
            breakdown: RefCell::default(),
            queues: RefCell::default(),
            observer,
            processes: RefCell::default(),
        }
    }

    pub fn process_of(&self, conn: ConnectionId) -> ProcessId {
        self.layout.of(conn)
    }

    pub fn is_broken(&self) -> bool {
        self.breakdown.borrow().is_some()
    }

    /// Ends the run: the first breakdown is the one that counts.
    pub fn break_down(&self, breakdown: Breakdown) {
        world::with(|world| {
            world.trace(&breakdown.step);
            world.kill(None, breakdown.step);
        });
        self.breakdown.borrow_mut().get_or_insert(breakdown);
    }

    pub fn note_record(&self, record: Record) {
        // A program's listing may hold addresses.
        let is_listing = record
            .sql()
            .is_some_and(|sql| sql.kind == Kind::Physical && sql.begins_with("EXPLAIN"));
        let outcome = (!is_listing).then_some(&record.outcome);
        world::with(|world| world.trace(&(record.conn, outcome, record.after)));
        self.records.borrow_mut().push(record);
    }

    pub fn note_inspection(&self, inspection: Inspection) {
        world::with(|world| world.trace(&inspection));
        self.inspections.borrow_mut().push(inspection);
        self.is_in_doubt.set(false);
    }

    /// The newest write to the log is in doubt if it didn't end well, be it the victim's or one that
    /// the recovery from this kill may bring back.
    pub fn note_kill(&self, kill: Kill) {
        let records = self.records.borrow();
        let newest = records.iter().rfind(|record| record.logged_at.is_some());
        self.is_in_doubt.update(|was| was || newest.is_some_and(|it| it.rows().is_none()));
        self.kills.borrow_mut().push(kill);
    }

    pub fn note_odd_file(&self, file: OddFile) {
        world::with(|world| world.trace(&file));
        self.odd_files.borrow_mut().push(file);
    }

    pub fn note_trial(&self, step: Option<usize>, interference: Interference) {
        let at = world::with(world::World::stamp);
        self.trials.borrow_mut().push(Trial { step, at, interference });
    }

    pub fn queue<T>(&self, conn: ConnectionId, body: impl FnOnce(&mut VecDeque<Job>) -> T) -> T {
        let mut queues = self.queues.borrow_mut();
        let count = queues.len().max(usize::from(conn) + 1);
        queues.resize_with(count, VecDeque::new);
        body(&mut queues[usize::from(conn)])
    }

    /// Opens a connection with the case's settings, and its process's database first if that isn't open.
    /// Each row is a statement of the settings, followed by its answer.
    pub fn connect(&self, conn: ConnectionId) -> Result<(Link, Vec<Row>), SqlError> {
        let (database, setup) = (self.database(conn)?, self.setup());
        let link = Link { connection: database.database.connect()?, _database: database };
        register_functions(self.target_of(conn).as_ref(), link.connection.as_ref())?;
        if self.observer.is_some() {
            link.connection.repeat_chance();
        }
        let mut answers = Vec::new();
        for statement in &setup.setup {
            let answer = rows_of(link.connection.as_ref(), statement)?.concat();
            answers.push([vec![Value::text(statement)], answer].concat());
        }
        Ok((link, answers))
    }

    /// Sends the replica what it lacks, as the job of a connection that is open.
    pub fn ship(&self, conn: ConnectionId) -> Result<(), SqlError> {
        let faults = self.queue(conn, |queue| queue.front().map(|job| job.faults.clone()));
        let (open, faults) = (self.database(conn)?, faults.unwrap_or_default());
        self.pipe.ship(open.database.as_ref(), conn, &faults, self.busy_timeout)
    }

    /// Whether the database has just one connection, and no other is about to open.
    pub fn has_one_connection(&self) -> bool {
        self.processes.borrow().values().map(|it| it.connection_count()).sum::<usize>() == 1
            && self.queues.borrow().iter().filter(|it| !it.is_empty()).count() == 1
    }

    /// From now on, the target opens the database.
    pub fn hand_over(&self) {
        self.setups.borrow_mut().truncate(1);
    }

    fn setup(&self) -> Rc<TargetSetup> {
        self.setups.borrow().last().expect("the target stays").clone()
    }

    /// What runs in the connection's process.
    fn target_of(&self, conn: ConnectionId) -> Rc<dyn Target> {
        let target = self.setup().target.clone();
        target.part(self.process_of(conn)).unwrap_or(target)
    }

    fn database(&self, conn: ConnectionId) -> Result<Rc<OpenDatabase>, SqlError> {
        let process = self.processes.borrow_mut().entry(self.process_of(conn)).or_default().clone();
        process.database(self.target_of(conn).as_ref())
    }
}
