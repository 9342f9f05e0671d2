//! The replica's machine: a disk, a clock, randomness and faults of its own, and one process.

use std::rc::Rc;

use crate::case::Settings;
use crate::content::Audit;
use crate::history::BreakdownCause;
use crate::replication::{Sight, State};
use crate::run::isolated::{alone, audit_copy};
use crate::run::pipe::Parcel;
use crate::run::{DATABASE_PATH, register_functions};
use crate::target::{Database, LogEntry, Replica, Target, query};
use crate::value::{ErrorClass, SqlError};
use crate::world::{self, Activity, Disk, Effects, Files, Host, World};

/// Every field of a date and a time differs from the source's: 400 days, 1 hour, 1 minute and 1 second.
const CLOCK_LEAD_SECONDS: i64 = 400 * 86_400 + 3661;

/// Any but the source's, which is 0.
const RANDOMNESS_SEED: u64 = 0x5eed;

pub(super) struct Machine {
    pub crashes: usize,
    target: Rc<dyn Target>,
    setup: Rc<[String]>,
    world: World,
    /// Its files belong to `world`, so it is only ever dropped there.
    process: Option<Process>,
}

/// The fields drop in this order.
struct Process {
    replica: Box<dyn Replica>,
    _database: Box<dyn Database>,
}

impl Machine {
    /// It has the source's sizes, and none of the settings that affect results: the log must carry those.
    pub fn new(target: Rc<dyn Target>, source: &Settings) -> Self {
        let Settings { page_size, cache_pages, journal_mode, autocheckpoint_frames, .. } = *source;
        let pragmas = vec!["reverse_unordered_selects=1".to_owned()];
        let own = Settings {
            page_size,
            cache_pages,
            journal_mode,
            autocheckpoint_frames,
            pragmas,
            ..Settings::default()
        };
        let mut world = World::new(Disk::default());
        world.seed_randomness(RANDOMNESS_SEED);
        Self { crashes: 0, target, setup: own.statements().into(), world, process: None }
    }

    /// Sets the clock, and arms the faults.
    pub fn begin(&mut self, parcel: &Parcel) {
        let clock = parcel.clock + CLOCK_LEAD_SECONDS;
        *self.world.current() = Activity::new(parcel.step, clock, None, parcel.faults.clone());
    }

    /// Opens the replica if need be, applies the entry if there is one, and reads the replica.
    /// There is nothing to tell if a crash or an I/O error got in the way, and the machine is then sound again.
    pub fn attempt(
        &mut self,
        entry: Option<Rc<LogEntry>>,
    ) -> Result<Option<Sight>, BreakdownCause> {
        let (target, setup) = (self.target.clone(), self.setup.clone());
        let sight = self.run(move |slot| {
            let process = match slot {
                Some(process) => process,
                None => slot.insert(open(target.as_ref(), &setup)?),
            };
            entry.map_or(Ok(()), |entry| process.replica.apply(&entry))?;
            world::with(|world| world.current().shielded = true);
            State::read(process.replica.connection())
        })?;
        if self.world.death.is_some() {
            return self.close().map(|()| None);
        }
        let is_from_fault = self.world.current().effects.faulted
            && sight
                .as_ref()
                .is_err_and(|it| matches!(it.class, ErrorClass::Io | ErrorClass::Full));
        if is_from_fault {
            self.world.heal();
        }
        Ok((!is_from_fault).then_some(sight))
    }

    /// Ends the process, and reboots if it has crashed.
    pub fn close(&mut self) -> Result<(), BreakdownCause> {
        self.run(|slot| *slot = None)?;
        self.crashes += usize::from(self.world.death.is_some());
        self.world.reboot();
        Ok(())
    }

    pub fn audit(&self) -> Result<Audit, BreakdownCause> {
        audit_copy(
            &self.target,
            &self.files(),
            Audit::take_with_indexes,
            self.target.capabilities().dialect,
        )
    }

    pub fn files(&self) -> Files {
        self.world.disk.files().collect()
    }

    /// Adds its calls and faults to those of the run.
    pub fn report_to(&self, source: &mut World) {
        source.trace(&self.world.trace_hash());
        for (&kind, count) in &self.world.fired {
            *source.fired.entry(kind).or_default() += count;
        }
    }

    fn run<T: 'static>(
        &mut self,
        body: impl FnOnce(&mut Option<Process>) -> T + 'static,
    ) -> Result<T, BreakdownCause> {
        let activity = self.world.current();
        (activity.effects, activity.shielded) = (Effects::default(), false);
        let mut process = self.process.take();
        let (result, process) = alone(&mut self.world, move || (body(&mut process), process))?;
        self.process = process;
        Ok(result)
    }
}

fn open(target: &dyn Target, setup: &[String]) -> Result<Process, SqlError> {
    let database = target.open(Host::CURRENT, DATABASE_PATH)?;
    let process = Process { replica: database.replica()?, _database: database };
    register_functions(target, process.replica.connection())?;
    for statement in setup {
        query(process.replica.connection(), statement)?;
    }
    Ok(process)
}
