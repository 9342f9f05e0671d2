//! What a run keeps and observes for a user's application.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::migration::{Reviewed, review};
use super::start::{self, aside, bundled};
use super::{Detail, run};
use crate::case::application::{Application, MIGRATION};
use crate::case::{Action, Case, Step};
use crate::content::Content;
use crate::history::{Attempt, Observations, Occasion, Reading, Start};
use crate::target::{Target, query};
use crate::world::{self, Disk, EPOCH_SECONDS, Moment};

pub(super) struct Observer {
    pub application: Application,
    start: Result<Rc<Start>, String>,
    migrated: Option<Content>,
    review: Reviewed,
    /// The settings that may bear on what an invariant means.
    pragmas: Vec<String>,
    readings: RefCell<Vec<Reading>>,
    pub attempts: RefCell<Vec<Attempt>>,
    /// The wall clock. It moves with each statement of a transaction, so that a later statement
    /// never sees an earlier time, however their steps overlap.
    pub clock: Cell<i64>,
}

impl Observer {
    /// There is none for a case without an application.
    pub fn of(case: &Case, target: &Rc<dyn Target>) -> Option<Self> {
        let application = case.settings.application.clone()?;
        Some(Self {
            start: start::of(&application, &case.settings)
                .and_then(|it| start::in_dialect(it, target.capabilities().dialect)),
            migrated: migrated(case, target),
            review: review(case),
            attempts: RefCell::default(),
            application,
            pragmas: case.settings.pragmas.clone(),
            readings: RefCell::default(),
            clock: Cell::new(EPOCH_SECONDS),
        })
    }

    pub fn first_disk(&self) -> Disk {
        Disk::with_files(self.start.iter().flat_map(|start| start.files.clone()))
    }

    /// Has real SQLite put the invariants to a copy of the files as they are now.
    pub fn read_invariants(&self, at: Moment) {
        let invariants = self.application.program().invariants.clone();
        let new_id = self.new_application_id();
        if invariants.is_empty() && new_id.is_none() {
            return;
        }
        let files = world::with(|world| world.disk.files().collect());
        let pragmas = self.pragmas.clone();
        let reading = aside(bundled(), files, self.clock.get(), move |connection| {
            pragmas
                .iter()
                .try_for_each(|it| query(connection, &format!("PRAGMA {it}")).map(drop))?;
            let results = invariants.iter().map(|it| query(connection, &it.query.sql)).collect();
            let id = query(connection, "PRAGMA application_id")?.rows.concat();
            let has_new_application_id =
                new_id.map(|new| id.iter().any(|it| it.to_string() == new));
            Ok(Reading { at, results, has_new_application_id })
        });
        // Files that can't be opened are for the integrity check to report.
        self.readings.borrow_mut().extend(reading.map(|(reading, _)| reading));
    }

    fn new_application_id(&self) -> Option<String> {
        let changes = &self.review.as_ref()?.as_ref().ok()?.report.properties;
        changes.iter().find(|it| it.name == "application_id")?.after.clone()
    }

    pub fn observations(&self) -> Observations {
        let (start, migrated) = (self.start.clone(), self.migrated.clone());
        let (readings, attempts) = (self.readings.take(), self.attempts.take());
        Observations { start, migrated, review: self.review.clone(), readings, attempts }
    }
}

/// What the target holds after an undisturbed migration, if the case writes nothing else.
fn migrated(case: &Case, target: &Rc<dyn Target>) -> Option<Content> {
    let mut writers = case.steps.iter().filter(|step| {
        matches!(
            step.action,
            Action::Transaction { .. } | Action::Sql { .. } | Action::Fetch { .. }
        )
    });
    let (only, None) = (writers.next()?, writers.next()) else { return None };
    let calm = vec![Step::new(0, only.action.clone())];
    let is_migration =
        matches!(&only.action, Action::Transaction { name, .. } if name == MIGRATION);
    if !is_migration || case.steps == calm {
        return None;
    }
    let history = run(&Case::new(case.settings.clone(), calm), target, Detail::Results);
    let end = history.inspections.into_iter().rfind(|it| it.occasion == Occasion::Live)?;
    end.by_target?.content.ok()
}
