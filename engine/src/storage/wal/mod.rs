//! The write-ahead log.
//!
//! A commit appends one *frame* for each page that it changed, and marks the last. Each frame's
//! checksum continues the one before it, starting from the log's header, so recovery finds a whole
//! prefix of the commits whatever a crash did to the rest:
//!
//! ```text
//! header | page 3 | page 1, commit | page 3, commit | page 7 | garbage
//!                                                   ^ the end of the log
//! ```
//!
//! A snapshot is a position in the log. It reads a page from the last frame before that position, or
//! else from the database file. A checkpoint copies frames to the database file, but none past the
//! oldest snapshot. Once all are copied, the next commit *resets* the log: it writes a header with
//! new salts, which disowns every old frame, and starts again from the front.
//!
//! The invariants:
//!
//! 1. A frame is durable before a checkpoint copies it.
//! 2. The database file is durable before the log is reset or removed.
//! 3. A new header is durable before an old frame is overwritten. Otherwise a prefix of the old log
//!    could be replayed over a newer database.
//! 4. Whatever may lie past the end is durably cut off before more is appended. Otherwise a repeated
//!    transaction could mend the chain, and revive commits that were lost or had failed.
//! 5. A failed sync may drop what it was to write and leave it readable, and recovered frames may
//!    have been through one. Checkpointing them would break rule 1. So they are first copied to a
//!    new file, which takes the log's name. That can't be done while another process has the log.
//!
//! Processes agree on where the log ends, and on who reads how much of it, through [`shm`].

mod format;
mod index;
mod recovery;
mod shm;
mod tables;
mod writer;

pub(super) use format::{FrameIndex, LogEnd};
pub(super) use index::{LogIndex, Version};
pub(super) use recovery::{RecoveredLog, recover, recover_from};
pub(super) use shm::{SharedIndex, UNUSED_MARK, read_end};
pub(super) use writer::LogWriter;
