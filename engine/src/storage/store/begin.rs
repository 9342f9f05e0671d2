//! Beginning and ending transactions, in whichever mode the file is found.

use std::time::Duration;

use super::{Attachment, Lease, Snapshot, Store};
use crate::io::HandOver;
use crate::storage::lock::Slot;
use crate::storage::wait::{Attempt, Stop, retry};
use crate::{ErrorCode, Result};

impl Store {
    /// The attachment of the newest commit, without taking a lock. `None` if that isn't known.
    /// With `is_checked`, other processes' commits are taken into account.
    pub(crate) fn newest_attachment(&self, is_checked: bool) -> Result<Option<Attachment>> {
        let shared = self.shared();
        let attachment = shared.newest.attachment.clone().filter(|_| shared.newest.is_examined);
        if !is_checked || self.is_alone || attachment.is_none() {
            return Ok(attachment);
        }
        let is_current = match &shared.log {
            Some(log) => log
                .index()
                .zip(shared.log_end.as_ref())
                .is_some_and(|(index, end)| index.still_ends_at(end)),
            None => {
                let header = shared.header.clone();
                drop(shared);
                header == Some(self.read_header(None)?)
            }
        };
        Ok(attachment.filter(|_| is_current))
    }

    pub(in crate::storage) fn begin_read(&self, timeout: Duration) -> Result<(Snapshot, Lease)> {
        self.hand_over(HandOver::Snapshot);
        let (snapshot, mut lease) = retry(&*self.io, timeout, || self.try_begin(false))?;
        lease.is_pinned = true;
        self.hand_over(HandOver::Snapshot);
        Ok((snapshot, lease))
    }

    /// Takes the write lock and the newest snapshot.
    pub(in crate::storage) fn begin_write(&self, timeout: Duration) -> Result<(Snapshot, Lease)> {
        self.hand_over(HandOver::WriteLock);
        let begun = retry(&*self.io, timeout, || self.try_begin_write())?;
        self.hand_over(HandOver::WriteLock);
        Ok(begun)
    }

    #[inline]
    pub(super) fn try_begin_write(&self) -> Attempt<(Snapshot, Lease)> {
        self.require_writable()?;
        self.try_begin(true)
    }

    /// Takes the write lock for a snapshot that is held. It doesn't wait: the rival's commit would
    /// make the snapshot stale, or else is itself waiting for this reader to leave.
    pub(in crate::storage) fn upgrade(&self, held: &Snapshot, lease: &mut Lease) -> Result<()> {
        self.require_writable()?;
        self.require_intact(lease)?;
        self.hand_over(HandOver::WriteLock);
        retry(&*self.io, Duration::ZERO, || match &lease.log {
            Some(log) => {
                let (newest, writing) = self.try_write_lock(log)?;
                lease.write = writing.write.filter(|_| newest.version == held.version);
                lease.write.as_ref().map(drop).ok_or(Stop::Locked)
            }
            None if lease.read.is_some() => {
                lease.write = Some(self.locks.try_exclusive(Slot::Reserved)?.ok_or(Stop::Locked)?);
                Ok(())
            }
            None => {
                let (newest, writing) = self.try_begin(true)?;
                if newest.version != held.version {
                    return Err(Stop::Locked);
                }
                *lease = Lease { is_pinned: true, ..writing };
                Ok(())
            }
        })?;
        self.hand_over(HandOver::WriteLock);
        Ok(())
    }

    pub(super) fn require_writable(&self) -> Result<()> {
        if self.read_only { Err(ErrorCode::ReadOnly.into()) } else { Ok(()) }
    }

    #[inline]
    fn try_begin(&self, writes: bool) -> Attempt<(Snapshot, Lease)> {
        let log = self.shared().log.clone();
        let (mut snapshot, lease) = match log {
            None => self.try_begin_journaled(writes)?,
            Some(log) if writes => self.try_write_lock(&log)?,
            Some(log) => self.try_read_mark(log)?,
        };
        self.examine(&mut snapshot, &lease)?;
        Ok((snapshot, lease))
    }

    /// Makes a writer's snapshot outlast its write lock.
    pub(in crate::storage) fn pin(&self, lease: &mut Lease) -> Result<()> {
        if let (None, Some(log)) = (&lease.read, &lease.log) {
            let (_, reading) =
                retry(&*self.io, Duration::ZERO, || self.try_read_mark(log.clone()))?;
            (lease.read, lease.floor) = (reading.read, reading.floor);
        }
        lease.is_pinned = true;
        Ok(())
    }

    /// Gives up the write lock, and the snapshot too unless it is pinned.
    pub(in crate::storage) fn end_write(&self, snapshot: &Snapshot, lease: &mut Lease) {
        if lease.is_broken {
            // Whoever gets to read next must see that the journal has no owner.
            lease.write = None;
        }
        if lease.is_broken || !lease.is_pinned || snapshot.page_count == 0 && !lease.uses_log() {
            lease.read = None;
        } else if let Some(read) = &lease.read {
            read.downgrade().ok();
        }
        (lease.pending, lease.write) = (None, None);
        self.hand_over(HandOver::WriteLock);
    }

    pub(in crate::storage) fn end(&self, lease: Lease) {
        drop(lease);
        self.hand_over(HandOver::Snapshot);
    }
}
