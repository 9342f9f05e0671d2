//! What a source's connections hand to the replica and to the history.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use crate::case::{Case, ConnectionId, Fault, FileRole};
use crate::replication::Shipment;
use crate::sql::{LOG_PRAGMA, Pragma};
use crate::target::{Capabilities, Connection, Database, LogEntry, Source, query};
use crate::value::{ErrorClass, Row, SqlError};
use crate::world::{self, World};

/// It holds one shipment at a time.
#[derive(Default)]
pub(super) struct Pipe {
    /// The number of the replica's position, unless it needs a snapshot.
    pub(super) replica_at: Cell<Option<u64>>,
    pub(super) shipments: RefCell<Vec<Shipment>>,
    pub(super) warnings: RefCell<BTreeMap<usize, Vec<Row>>>,
    is_taken: Cell<bool>,
    arrived: Cell<Option<Parcel>>,
}

/// Entries on their way, and the circumstances that await them on the replica.
pub(super) struct Parcel {
    pub step: Option<usize>,
    pub clock: i64,
    pub faults: Vec<Fault>,
    pub entries: Vec<LogEntry>,
}

impl Pipe {
    /// Reads what the replica lacks. What was read before an error or a crash still arrives.
    pub fn ship(
        &self,
        database: &dyn Database,
        conn: ConnectionId,
        faults: &[Fault],
        busy_timeout: Duration,
    ) -> Result<(), SqlError> {
        if self.is_taken.replace(true) {
            return Ok(());
        }
        let (mut entries, mut refusal) = (Vec::new(), None);
        let result = database.source().and_then(|mut source| {
            source.set_busy_timeout(busy_timeout)?;
            read(source.as_mut(), self.replica_at.get(), &mut entries, &mut refusal)
        });
        let (step, clock) = world::with(|world| (world.current().step, world.current().clock));
        let reached = entries.last().map(|entry| entry.number).or(self.replica_at.get());
        let end = world::with(World::stamp);
        world::with(World::copy_files);
        self.shipments.borrow_mut().push(Shipment { step, conn, end, reached, refusal });
        let own = faults.iter().filter(|fault| fault.file == Some(FileRole::Replica));
        let faults = own.map(|&fault| Fault { file: None, ..fault }).collect();
        self.arrived.set(Some(Parcel { step, clock, faults, entries }));
        result
    }

    /// Notes the warnings of the statement that the connection has just run.
    pub fn note_warnings(&self, connection: &dyn Connection) {
        let Some(step) = world::with(|world| world.current().step).filter(|_| is_alive()) else {
            return;
        };
        // Warnings that can't be listed haven't been given, which the check will find.
        let rows = query(connection, "SHOW WARNINGS").unwrap_or_default().rows;
        if !rows.is_empty() {
            self.warnings.borrow_mut().insert(step, rows);
        }
    }

    pub(super) fn take_parcel(&self) -> Option<Parcel> {
        self.arrived.take().inspect(|_| self.is_taken.set(false))
    }
}

fn is_alive() -> bool {
    world::with(|world| world.death.is_none())
}

/// The transactions after `position`; or a snapshot, if there is no position or the source refuses it.
fn read(
    source: &mut dyn Source,
    position: Option<u64>,
    entries: &mut Vec<LogEntry>,
    refusal: &mut Option<(u64, SqlError)>,
) -> Result<(), SqlError> {
    for number in position.into_iter().flat_map(|first| first..) {
        match source.entry_after(number) {
            Ok(Some(entry)) if is_alive() => entries.push(entry),
            Ok(_) => return Ok(()),
            Err(error) if error.class == ErrorClass::Sql && is_alive() => {
                *refusal = Some((number, error));
                break;
            }
            Err(error) => return Err(error),
        }
    }
    entries.extend(Some(source.snapshot()?).filter(|_| is_alive()));
    Ok(())
}

/// Whether a run of the case can have a log to replicate.
pub(super) fn is_called_for(case: &Case, capabilities: &Capabilities) -> bool {
    let mut pragmas = case.steps.iter().filter_map(|step| Pragma::parse(step.action.sql()?));
    capabilities.replication && pragmas.any(|pragma| pragma.name == LOG_PRAGMA)
}
