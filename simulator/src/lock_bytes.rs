//! The bytes of SQLite's files that stand for its locks, as `walformat.html` and
//! `fileformat2.html` give them.

use std::ops::Range;

/// Of the database file.
pub(crate) const PENDING: Range<u64> = 0x4000_0000..0x4000_0001;
pub(crate) const RESERVED: Range<u64> = 0x4000_0001..0x4000_0002;
pub(crate) const SHARED: Range<u64> = 0x4000_0002..0x4000_0200;

/// Of the `-shm` file. The five read marks' locks follow these.
pub(crate) const WAL_WRITE: Range<u64> = 120..121;
pub(crate) const WAL_CHECKPOINT: Range<u64> = 121..122;
pub(crate) const WAL_RECOVERY: Range<u64> = 122..123;

/// Every opener of the `-shm` file holds it shared. Whoever finds it free knows that the content is stale.
pub(crate) const WAL_IN_USE: Range<u64> = 128..129;
