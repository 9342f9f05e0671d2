//! One simulated process: what it runs, and the database object that its connections share.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::time::Duration;

use super::DATABASE_PATH;
use crate::target::{Database, Target};
use crate::value::SqlError;
use crate::world::Host;

#[derive(Default)]
pub(super) struct Process {
    database: RefCell<Weak<OpenDatabase>>,
    /// Whether a database object exists, or is being opened or closed.
    is_in_use: Rc<Cell<bool>>,
}

/// The last of its connections to go closes it.
pub(super) struct OpenDatabase {
    pub database: Box<dyn Database>,
    _claim: Claim,
}

/// Keeps the process's other connections from opening the database until it is dropped.
struct Claim(Rc<Cell<bool>>);

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.set(false);
    }
}

impl Process {
    pub fn connection_count(&self) -> usize {
        self.database.borrow().strong_count()
    }

    /// Has the target open it, unless it is open.
    pub fn database(&self, target: &dyn Target) -> Result<Rc<OpenDatabase>, SqlError> {
        while self.is_in_use.replace(true) {
            if let Some(database) = self.database.borrow().upgrade() {
                return Ok(database);
            }
            // Another connection is in the middle of opening or closing it.
            Host::CURRENT.sleep(Duration::from_micros(100));
        }
        let claim = Claim(self.is_in_use.clone());
        let database = target.open(Host::CURRENT, DATABASE_PATH)?;
        let database = Rc::new(OpenDatabase { database, _claim: claim });
        self.database.replace(Rc::downgrade(&database));
        Ok(database)
    }
}
