//! Runs a target's code in a world of its own, which has no faults and no other connections.

use std::cell::Cell;
use std::rc::Rc;

use super::{DATABASE_PATH, register_functions};
use crate::bytes::{Bytes, Store};
use crate::content::{Ask, Audit};
use crate::history::BreakdownCause;
use crate::sql::Dialect;
use crate::target::{Connection, Database, Sqlite, Target, query, rows_of};
use crate::value::SqlError;
use crate::world::{self, Disk, Files, Host, Progress, Task, World};

/// An operation that makes this many calls is taken never to end.
pub(super) const MAX_CALLS: u64 = 2_000_000;

pub(super) fn audit_copy(
    target: &Rc<dyn Target>,
    files: &Files,
    take: fn(Ask, Dialect) -> Audit,
    dialect: Dialect,
) -> Result<Audit, BreakdownCause> {
    let audit = on_copy(target, files, move |_, connection| {
        query(connection, "BEGIN")?;
        Ok(take(&mut |sql| rows_of(connection, sql), dialect))
    })?;
    Ok(audit.unwrap_or_else(Audit::failed))
}

/// Has the target open a copy of the files, and hands `body` the database and a connection.
pub(super) fn on_copy<T: 'static>(
    target: &Rc<dyn Target>,
    files: &Files,
    body: impl FnOnce(&dyn Database, &dyn Connection) -> Result<T, SqlError> + 'static,
) -> Result<Result<T, SqlError>, BreakdownCause> {
    let mut world = World::new(Disk::with_files(files.clone()));
    world.fragile_sector_bytes = world::with(|world| world.fragile_sector_bytes);
    let target = target.clone();
    alone(&mut world, move || {
        let database = target.open(Host::CURRENT, DATABASE_PATH)?;
        let connection = database.connect()?;
        register_functions(target.as_ref(), connection.as_ref())?;
        let result = body(database.as_ref(), connection.as_ref());
        // The copy is thrown away, so spare it the checkpoint at close.
        world::with(|world| world.kill(None, None));
        result
    })
}

/// Runs a target's code to its end, as the only task of another world.
pub(super) fn alone<T: 'static>(
    world: &mut World,
    body: impl FnOnce() -> T + 'static,
) -> Result<T, BreakdownCause> {
    alone_within(world, MAX_CALLS, body)
}

pub(crate) fn alone_within<T: 'static>(
    world: &mut World,
    most_calls: u64,
    body: impl FnOnce() -> T + 'static,
) -> Result<T, BreakdownCause> {
    let result = Rc::new(Cell::new(None));
    let slot = result.clone();
    let mut task = Task::new(move || slot.set(Some(body())));
    world.free_until = Some(u64::MAX);
    let calls = || world::with(|world| world.current().effects.calls);
    let (progress, left) = std::mem::take(world).enter(|| {
        let last_call = calls().saturating_add(most_calls);
        let mut turns = (0..most_calls).map_while(|_| (calls() < last_call).then(|| task.resume()));
        turns.find(|it| !matches!(it, Progress::Paused))
    });
    *world = *left;
    match progress {
        Some(Progress::Panicked(message)) => Err(BreakdownCause::Panic(message)),
        _ => result.take().ok_or(BreakdownCause::Hang),
    }
}

/// A file may grow by this many times the size that all had at the start, beyond the usual limit.
const MOST_GROWTH: u64 = 8;

pub(super) fn bundled() -> Rc<dyn Target> {
    Rc::new(Sqlite::bundled())
}

/// Runs `body` on a connection to a copy of the files, in a world without faults or rivals.
/// Returns its result and the files after the close, or why there is none.
pub(super) fn aside<T: 'static>(
    target: Rc<dyn Target>,
    files: Files,
    clock: i64,
    body: impl FnOnce(&dyn Connection) -> Result<T, SqlError> + 'static,
) -> Result<(T, Files), String> {
    let mut world = World::new(Disk::with_files(files));
    world.current().clock = clock;
    let result = alone(&mut world, move || connected(target.as_ref(), body));
    finished(result, &world)
}

/// Likewise on the bundled SQLite, for files and work of any size.
pub(super) fn at_length<T: 'static>(
    files: Files,
    clock: i64,
    body: impl FnOnce(&dyn Connection) -> Result<T, SqlError> + 'static,
) -> Result<(T, Files), String> {
    let mut world = roomy_world(files);
    world.current().clock = clock;
    let result = alone_within(&mut world, u64::MAX, move || connected(&Sqlite::bundled(), body));
    Store::shared().check().and_then(|()| finished(result, &world))
}

/// Its large files are kept in the shared store, unless those that it is given are in memory.
pub(crate) fn roomy_world(files: Files) -> World {
    let (bytes, is_new) = (files.values().map(Bytes::len).sum::<usize>(), files.is_empty());
    let mut world = World::new(Disk::with_files(files));
    world.extra_file_bytes = MOST_GROWTH * bytes as u64;
    if is_new {
        world.disk.store = Some(Store::shared());
    }
    world
}

fn connected<T>(
    target: &dyn Target,
    body: impl FnOnce(&dyn Connection) -> Result<T, SqlError>,
) -> Result<T, SqlError> {
    let database = target.open(Host::CURRENT, DATABASE_PATH)?;
    let connection = database.connect()?;
    register_functions(target, connection.as_ref())?;
    body(connection.as_ref())
}

fn finished<T>(
    result: Result<Result<T, SqlError>, BreakdownCause>,
    world: &World,
) -> Result<(T, Files), String> {
    let result = result.map_err(|_| "it did not finish")?.map_err(|error| error.message)?;
    Ok((result, world.disk.files().collect()))
}
