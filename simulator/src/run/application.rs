//! What a run keeps and observes for a user's application.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::migration::{Reviewed, review};
use super::reading::read_state;
use super::{setup, start};
use crate::case::application::Application;
use crate::case::{Case, Settings};
use crate::history::{Attempt, Observations, Reading, Start};
use crate::sql::{begins_with, makes_side_database};
use crate::target::Target;
use crate::world::{self, Disk, EPOCH_SECONDS, Moment};

pub(super) struct Observer {
    pub application: Application,
    start: Result<Rc<Start>, String>,
    review: Reviewed,
    settings: Settings,
    readings: RefCell<Vec<Reading>>,
    last_reading: RefCell<Option<Reading>>,
    pub attempts: RefCell<Vec<Attempt>>,
    /// Its connections have TEMP objects, or may make some.
    pub has_temps: bool,
    /// The wall clock. It moves with each statement of a transaction, so that a later statement
    /// never sees an earlier time, however their steps overlap.
    pub clock: Cell<i64>,
}

impl Observer {
    /// There is none for a case without an application.
    pub fn of(case: &Case, target: &Rc<dyn Target>) -> Option<Self> {
        let application = case.settings.application.clone()?;
        let mut statements =
            application.program().transactions.iter().flat_map(|it| &it.statements);
        let has_temps = !setup::temporaries(&case.settings).is_empty()
            || statements.any(|it| begins_with(&it.sql, "CREATE") && makes_side_database(&it.sql));
        Some(Self {
            has_temps,
            start: start::of(&application, &case.settings)
                .and_then(|it| start::in_dialect(it, target.capabilities().dialect)),
            review: review(case),
            attempts: RefCell::default(),
            application,
            settings: case.settings.clone(),
            last_reading: RefCell::default(),
            readings: RefCell::default(),
            clock: Cell::new(EPOCH_SECONDS),
        })
    }

    pub fn first_disk(&self) -> Disk {
        Disk::with_files(self.start.iter().flat_map(|start| start.files.clone()))
    }

    /// Has real SQLite put the invariants to a copy of the files as they are now.
    pub fn read_invariants(&self, at: Moment) {
        self.readings.borrow_mut().extend(self.read().map(|reading| Reading { at, ..reading }));
    }

    pub fn read_at_end(&self) {
        self.last_reading.replace(self.read());
    }

    /// Files that can't be opened are for the integrity check to report. Generated SQL promises nothing.
    fn read(&self) -> Option<Reading> {
        self.application.program().transactions.first()?;
        let files = world::with(|world| world.disk.files().collect());
        read_state(&self.settings, files, self.clock.get()).ok()
    }

    pub fn observations(&self) -> Observations {
        Observations {
            start: self.start.clone(),
            review: self.review.clone(),
            readings: self.readings.take(),
            last_reading: self.last_reading.take(),
            attempts: self.attempts.take(),
        }
    }
}
