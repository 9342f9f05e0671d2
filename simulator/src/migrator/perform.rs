//! Has the target run a migration as a tool would, up to its first error or crash, and records that.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::meter::{Cost, Meter};
use crate::case::application::{Bindings, Statement, Transaction};
use crate::case::{Action, Fault, FaultKind, Settings, Step};
use crate::history::BreakdownCause;
use crate::recording::tap::{Recorded, Recorder};
use crate::run::{DATABASE_PATH, alone_within, register_functions, roomy_world};
use crate::sql::begins_with;
use crate::target::{Connection, Database, Target, query};
use crate::value::{Rows, SqlError, Value};
use crate::world::{self, Activity, Change, EPOCH_SECONDS, Files, Host, Tap, World};

/// What is run, and where.
#[derive(Clone)]
pub(super) struct Job {
    pub target: Rc<dyn Target>,
    pub settings: Settings,
    pub migration: Rc<Transaction>,
    pub files: Rc<Files>,
    /// The statements that set up its connection.
    pub opening: Rc<[String]>,
}

pub(super) struct Run {
    pub recorded: Recorded,
    pub cost: Cost,
    pub progress: Progress,
    /// The crash that ended it.
    pub crash: Option<Fault>,
    pub breakdown: Option<BreakdownCause>,
    pub faults: BTreeMap<FaultKind, u64>,
    pub calls: u64,
    pub trace_hash: u64,
}

#[derive(Default)]
pub(super) struct Progress {
    /// The point at which the connection was set up, and at which each statement succeeded.
    pub ends: Vec<usize>,
    /// The places in `ends` at which no transaction was open.
    pub pauses: Vec<usize>,
    pub stop: Option<Stop>,
    /// The files of the databases that it has attached.
    pub attached: BTreeSet<String>,
    /// A statement has met a fault, and succeeded.
    pub has_ignored_fault: bool,
}

/// Why a migration didn't get to its end.
pub(super) enum Stop {
    Error(SqlError),
    /// A `@require` wasn't met, or a value had no row to come from.
    GivenUp,
    LeftOpen,
}

struct Instruments(Recorder, Meter, u64);

impl Tap for Instruments {
    fn note(&mut self, change: Change) {
        self.0.note(change);
        self.1.note(change);
        self.2 += u64::from(matches!(change, Change::Call(_)));
    }
}

/// The fields drop in this order.
struct Link {
    connection: Box<dyn Connection>,
    _database: Box<dyn Database>,
}

struct MigrationRunner {
    job: Job,
    instruments: Rc<RefCell<Instruments>>,
    progress: Rc<RefCell<Progress>>,
    link: Option<Link>,
}

impl Job {
    /// The first of the steps is the migration. The seed decides what `random()` gives.
    pub fn perform(&self, steps: &[Step], seed: u64, most_calls: u64) -> Run {
        let mut world = roomy_world(Files::clone(&self.files));
        let store = world.disk.store.clone().unwrap_or_default();
        let instruments =
            Instruments(Recorder::new(&self.files, store), Meter::new(&self.files), 0);
        let (instruments, progress) = (Rc::new(RefCell::new(instruments)), Rc::default());
        world.is_strict = self.settings.strict_disk;
        world.tap = Some(instruments.clone());
        world.seed_randomness(seed);
        let (job, steps) = (self.clone(), steps.to_vec());
        let runner = MigrationRunner {
            job,
            instruments: instruments.clone(),
            progress: Rc::clone(&progress),
            link: None,
        };
        let breakdown = alone_within(&mut world, most_calls, move || runner.steps(&steps)).err();
        let Instruments(recorder, meter, calls) =
            instruments.replace(Instruments(Recorder::default(), Meter::default(), 0));
        Run {
            recorded: recorder.finish(),
            cost: meter.finish(),
            progress: progress.take(),
            crash: world.death.and_then(|death| death.fault),
            breakdown,
            calls,
            trace_hash: world.trace_hash(),
            faults: world.fired,
        }
    }
}

fn is_dead() -> bool {
    !Host::CURRENT.is_alive()
}

impl MigrationRunner {
    fn steps(mut self, steps: &[Step]) {
        for (index, step) in steps.iter().enumerate().take_while(|_| !is_dead()) {
            self.begin(index, step.faults.clone());
            let crash = |fault| world::with(|world| world.kill(Some(fault), None));
            match (&step.action, step.action.crash()) {
                (_, Some(fault)) => crash(fault),
                (Action::Transaction { params, .. }, _) => self.migrate(params),
                (Action::Heal, _) => world::with(World::heal),
                (Action::Reopen, _) => self.close(),
                _ => {}
            }
        }
        self.begin(steps.len(), Vec::new());
        self.close();
    }

    fn begin(&self, index: usize, faults: Vec<Fault>) {
        self.instruments.borrow_mut().0.begin_step(index.try_into().unwrap_or(u8::MAX));
        world::with(|world| *world.current() = Activity::new(None, EPOCH_SECONDS, None, faults));
    }

    fn close(&mut self) {
        world::with(World::heal);
        self.link = None;
    }

    fn migrate(&mut self, params: &BTreeMap<String, Value>) {
        let stop = match self.connect() {
            Ok(link) => {
                let connection = link.connection.as_ref();
                let stop = self.statements(connection, params).err();
                if !connection.is_autocommit() {
                    // If it fails, the close or the next opening rolls back.
                    let _ = query(connection, "ROLLBACK");
                }
                self.link = Some(link);
                stop
            }
            Err(error) => Some(Stop::Error(error)),
        };
        self.progress.borrow_mut().stop = stop;
    }

    fn connect(&self) -> Result<Link, SqlError> {
        let Job { target, opening, .. } = &self.job;
        let database = target.open(Host::CURRENT, DATABASE_PATH)?;
        let link = Link { connection: database.connect()?, _database: database };
        register_functions(target.as_ref(), link.connection.as_ref())?;
        let mut setup = opening.iter();
        setup.try_for_each(|sql| query(link.connection.as_ref(), sql).map(drop)).map(|()| link)
    }

    fn statements(
        &self,
        connection: &dyn Connection,
        params: &BTreeMap<String, Value>,
    ) -> Result<(), Stop> {
        let (migration, mut bindings) = (&self.job.migration, Bindings::new(params));
        self.note_end(connection, &migration.place);
        for statement in migration.statements.iter().take_while(|_| !is_dead()) {
            world::with(|world| {
                world.current().clock += 1;
                world.current().effects = Default::default();
            });
            let values = bindings.of(statement).ok_or(Stop::GivenUp)?;
            let result = first_row(connection, statement, &values).map_err(Stop::Error)?;
            statement.is_met(&result, connection.changes()).then_some(()).ok_or(Stop::GivenUp)?;
            bindings.learn(&result);
            if begins_with(&statement.sql, "ATTACH") {
                self.note_attached(connection);
            }
            self.note_end(connection, &statement.place);
            Host::CURRENT.barrier();
        }
        connection.is_autocommit().then_some(()).ok_or(Stop::LeftOpen)
    }

    fn note_end(&self, connection: &dyn Connection, place: &str) {
        if is_dead() {
            return;
        }
        let (recorder, progress) =
            (&mut self.instruments.borrow_mut().0, &mut *self.progress.borrow_mut());
        if connection.is_autocommit() {
            recorder.acknowledge(place.to_owned());
            progress.pauses.push(progress.ends.len());
        }
        progress.ends.push(recorder.point());
        progress.has_ignored_fault |= world::with(|world| world.current().effects.faulted);
    }

    fn note_attached(&self, connection: &dyn Connection) {
        world::with(|world| world.current().shielded = true);
        let databases = query(connection, "PRAGMA database_list").unwrap_or_default().rows;
        world::with(|world| world.current().shielded = false);
        let files = databases.iter().filter_map(|row| row.get(2)?.as_str());
        let files = files.filter(|file| !["", DATABASE_PATH].contains(file));
        self.progress.borrow_mut().attached.extend(files.map(str::to_owned));
    }
}

/// Runs the statement to its end. No more than its first row matters.
fn first_row(
    connection: &dyn Connection,
    statement: &Statement,
    values: &[Value],
) -> Result<Rows, SqlError> {
    let mut compiled = connection.prepare(&statement.sql)?;
    compiled.restart(values)?;
    let first = compiled.step()?;
    while first.is_some() && compiled.step()?.is_some() {}
    Ok(Rows { columns: compiled.column_names(), rows: first.into_iter().collect() })
}
