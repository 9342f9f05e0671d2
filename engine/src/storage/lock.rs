//! Locks between processes, on the byte ranges that SQLite uses, and waiting for locks of any kind.

use std::ops::Range;
use std::time::Duration;

use crate::io::{File, Io, Lock};
use crate::{Error, ErrorCode, Result};

/// All the bytes of the database file that SQLite locks.
pub(super) const LOCK_BYTES: Range<u64> = PENDING.start..SHARED.end;
const PENDING: Range<u64> = 0x4000_0000..0x4000_0001;
const RESERVED: Range<u64> = 0x4000_0001..0x4000_0002;
const SHARED: Range<u64> = 0x4000_0002..0x4000_0200;

/// The bytes of SQLite's `-shm` file that its writers and checkpointers lock.
const SHM_WRITE_AND_CHECKPOINT: Range<u64> = 120..122;
/// Where that file counts the commits since it was set up.
const SHM_COMMIT_COUNTER: u64 = 8;

/// The byte of the log that its writer locks. SQLite locks none there.
const LOG_IN_USE: Range<u64> = 0..1;

/// Sleeps that grow longer, and add up to no more than a timeout.
pub(super) struct Backoff {
    remaining: Duration,
    next: Duration,
}

impl Backoff {
    const FIRST: Duration = Duration::from_micros(50);
    const LONGEST: Duration = Duration::from_millis(25);

    pub(super) fn new(timeout: Duration) -> Self {
        Self { remaining: timeout, next: Self::FIRST }
    }

    /// Sleeps once, or returns `false` if the time is used up.
    pub(super) fn wait(&mut self, io: &dyn Io) -> bool {
        let pause = self.next.min(self.remaining);
        if pause.is_zero() {
            return false;
        }
        io.sleep(pause);
        self.remaining -= pause;
        self.next = (self.next * 2).min(Self::LONGEST);
        true
    }

    /// Repeats an attempt to lock out other processes until it succeeds.
    pub(super) fn retry(&mut self, io: &dyn Io, attempt: impl Fn() -> Result<bool>) -> Result<()> {
        while !attempt()? {
            if !self.wait(io) {
                return Err(Error::from(ErrorCode::Busy).with_cause("the file is open elsewhere"));
            }
        }
        Ok(())
    }
}

/// Takes SQLite's EXCLUSIVE lock.
pub(super) fn try_exclusive(database: &dyn File) -> Result<bool> {
    Ok(database.try_lock(LOCK_BYTES, Lock::Exclusive)?)
}

/// Takes SQLite's SHARED lock, unless a writer is waiting for the readers to leave.
pub(super) fn try_shared(database: &dyn File) -> Result<bool> {
    if !database.try_lock(PENDING, Lock::Shared)? {
        return Ok(false);
    }
    let locked = database.try_lock(SHARED, Lock::Shared)?;
    database.try_lock(PENDING, Lock::Unlocked)?;
    Ok(locked)
}

/// Whether another process is in a write transaction, so that the journal is its own and not hot.
pub(super) fn is_reserved(database: &dyn File) -> Result<bool> {
    let free = database.try_lock(RESERVED, Lock::Shared)?;
    database.try_lock(RESERVED, Lock::Unlocked)?;
    Ok(!free)
}

/// Marks a log as being written, for whoever opens a file that has taken its database's name.
pub(super) fn try_claim_log(log: &dyn File) -> Result<bool> {
    Ok(log.try_lock(LOG_IN_USE, Lock::Exclusive)?)
}

pub(super) fn is_log_claimed(log: &dyn File) -> Result<bool> {
    let free = log.try_lock(LOG_IN_USE, Lock::Shared)?;
    log.try_lock(LOG_IN_USE, Lock::Unlocked)?;
    Ok(!free)
}

/// Keeps SQLite from writing to a WAL-mode database, which a SHARED lock doesn't.
pub(super) fn try_block_writers(shm: &dyn File) -> Result<bool> {
    Ok(shm.try_lock(SHM_WRITE_AND_CHECKPOINT, Lock::Shared)?)
}

/// Whether SQLite has committed anything since it set up this `-shm` file.
pub(super) fn has_seen_commits(shm: &dyn File) -> Result<bool> {
    let mut counter = [0; 4];
    shm.read_at(&mut counter, SHM_COMMIT_COUNTER)?;
    Ok(counter != [0; 4])
}
