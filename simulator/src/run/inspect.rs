//! Audits a copy of the disk, which leaves the real one for the workload to recover.

use std::rc::Rc;

use super::DATABASE_PATH;
use super::isolated::audit_copy;
use super::last_reading::LastReading;
use super::stage::Stage;
use crate::content::Audit;
use crate::history::{Breakdown, Inspection, Occasion};
use crate::target::{Sqlite, Target};
use crate::world::{self, Files, World};

/// Has the target, and real SQLite, each open its own copy of the files as they are now.
pub(super) fn copy_of_disk(stage: &Stage, occasion: Occasion, step: Option<usize>) {
    let mut files: Files = world::with(|world| world.disk.files().collect());
    if step.is_none() && occasion == Occasion::Reopen && stage.capabilities.empties_log_at_close {
        files.retain(|name, _| name == DATABASE_PATH);
    }
    let audit = |last: &LastReading<Audit>, target: Rc<dyn Target>, take| {
        let audit =
            last.of(&files, || audit_copy(&target, &files, take, stage.capabilities.dialect));
        audit.map_err(|cause| stage.break_down(Breakdown { step, conn: None, cause })).ok()
    };
    let [of_target, of_sqlite] = &stage.last_audits;
    // At the end, the target has just been audited through a live connection.
    let by_target =
        step.and_then(|_| audit(of_target, stage.target.clone(), Audit::take_with_indexes));
    let by_sqlite = audit(of_sqlite, Rc::new(Sqlite::bundled()), Audit::take);
    let at = world::with(World::stamp);
    if let Some(observer) = stage.observer.as_ref().filter(|_| step.is_some()) {
        observer.read_invariants(at);
    }
    stage.note_inspection(Inspection { occasion, step, at, by_target, by_sqlite });
}
