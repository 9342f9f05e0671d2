//! Who may read what the program saves.
//!
//! Any case, message, timeline or summary may quote the rows of a user's database. So nothing is
//! decided file by file: once the process has seen such a database, all that it saves is private.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::whole_file::Readers;

static HAS_SEEN_DATABASE: AtomicBool = AtomicBool::new(false);

/// Notes that the process has read a user's database, or results that came from one.
pub(crate) fn note_database() {
    HAS_SEEN_DATABASE.store(true, Ordering::Relaxed);
}

pub(crate) fn readers() -> Readers {
    if HAS_SEEN_DATABASE.load(Ordering::Relaxed) { Readers::Owner } else { Readers::Usual }
}
