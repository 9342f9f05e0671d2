//! The rollback journal, by which a database that is not in WAL mode is changed in place.
//!
//! A commit saves the original of each page that it is about to overwrite, and each of its steps is
//! durable before the next begins:
//!
//! ```text
//! 1. journal:   -----  header | page 1 | page 7     no magic number yet, so it means nothing
//! 2. journal:   magic  header | page 1 | page 7     hot: whoever finds it undoes the commit
//! 3. database:  pages 1, 7 and 9 are written
//! 4. journal:   -----  header | page 1 | page 7     the commit
//! ```
//!
//! The journal mode only decides what is left of the file after that. The records' checksums
//! sample a few bytes, so they can't stand in for the sync between the first two steps.

mod format;
mod hot;
pub(super) mod super_journal;
mod writer;

pub(super) use hot::HotJournal;
pub(super) use writer::JournalWriter;
