//! The paths by which planted bugs let a connection's private state escape. Nothing else uses them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Session;
use crate::catalog::Schema;
use crate::change::Capture;

#[derive(Default)]
pub(in crate::api) struct Leaks {
    /// A schema that was never committed, after the committed one that it stands in for.
    schema: Mutex<Option<(Arc<Schema>, Arc<Schema>)>>,
    capture: Mutex<Option<Capture>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Session {
    pub(super) fn leak_schema(&self) {
        let pair = (Arc::clone(&self.main.snapshot_schema), Arc::clone(&self.main.schema));
        *lock(&self.shared.leaks.schema) = Some(pair);
    }

    /// The leaked schema that stands in for `committed`, or else `committed`.
    pub(super) fn leaked_schema_for(&self, committed: Arc<Schema>) -> Arc<Schema> {
        match &*lock(&self.shared.leaks.schema) {
            Some((replaced, leaked)) if Arc::ptr_eq(replaced, &committed) => Arc::clone(leaked),
            _ => committed,
        }
    }

    pub(super) fn leak_capture(&self) {
        lock(&self.shared.leaks.capture).clone_from(&self.write.capture);
    }

    pub(super) fn take_up_leaked_capture(&mut self) {
        self.write.capture.clone_from(&lock(&self.shared.leaks.capture));
    }
}
