//! Audits a copy of the disk, in a world of its own that has no faults and no other connections.

use std::cell::Cell;
use std::rc::Rc;

use super::scheduler::MAX_CALLS;
use super::stage::Stage;
use super::{DATABASE_PATH, register_functions};
use crate::content::{Ask, Audit};
use crate::history::{Breakdown, BreakdownCause, Inspection, Occasion};
use crate::sql::Dialect;
use crate::target::{Connection, Database, Sqlite, Target, query, rows_of};
use crate::value::SqlError;
use crate::world::{self, Disk, Files, Host, Progress, Task, World};

/// Has the target, and real SQLite, each open its own copy of the files as they are now.
pub(super) fn copy_of_disk(stage: &Stage, occasion: Occasion, step: Option<usize>) {
    let mut files: Files = world::with(|world| world.disk.files().collect());
    if step.is_none() && occasion == Occasion::Reopen && stage.capabilities.empties_log_at_close {
        files.retain(|name, _| name == DATABASE_PATH);
    }
    let audit = |target: Rc<dyn Target>, take| {
        let breakdown = |cause| stage.break_down(Breakdown { step, conn: None, cause });
        audit_copy(&target, &files, take, stage.capabilities.dialect).map_err(breakdown).ok()
    };
    // At the end, the target has just been audited through a live connection.
    let by_target = step.and_then(|_| audit(stage.target.clone(), Audit::take_with_indexes));
    let by_sqlite = audit(Rc::new(Sqlite::bundled()), Audit::take);
    let at = world::with(World::stamp);
    if let Some(observer) = stage.observer.as_ref().filter(|_| step.is_some()) {
        observer.read_invariants(at);
    }
    stage.note_inspection(Inspection { occasion, step, at, by_target, by_sqlite });
}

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
