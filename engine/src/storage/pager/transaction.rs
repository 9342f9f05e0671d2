//! A pager's transactions, and what it may do to the files between them.

use super::{Pager, TransactionState};
use crate::storage::commit::{Commit, Joint};
use crate::storage::header::{self, Format};
use crate::storage::page::PageNumber;
use crate::storage::store::{
    Attachment, CheckpointMode, CheckpointResult, Lease, Outcome, Snapshot,
};
use crate::{ErrorCode, Result, planted};

impl Pager {
    /// Takes a snapshot, unless there is one. Outside WAL mode it may have to wait for a commit.
    pub(crate) fn begin_read(&mut self) -> Result<()> {
        if self.state == TransactionState::None {
            self.adopt(self.store.begin_read(self.settings.busy_timeout)?, TransactionState::Read);
        }
        Ok(())
    }

    /// Takes the write lock, unless it is held. Without a snapshot it waits up to the busy timeout
    /// and takes the newest; with one it is Busy at once if there is a rival or the snapshot is stale.
    /// An error leaves the state as it was.
    pub(crate) fn begin_write(&mut self) -> Result<()> {
        match self.state {
            TransactionState::Write => return Ok(()),
            TransactionState::Read => {
                self.store.upgrade(&self.snapshot, &mut self.lease)?;
                self.state = TransactionState::Write;
            }
            TransactionState::None => {
                self.adopt(
                    self.store.begin_write(self.settings.busy_timeout)?,
                    TransactionState::Write,
                );
            }
        }
        self.start_writing()
    }

    fn start_writing(&mut self) -> Result<()> {
        self.writes.begin(self.snapshot.page_count);
        let Some(kind) = self.snapshot.format.unwritable_kind else { return Ok(()) };
        self.rollback();
        Err(header::unwritable(kind))
    }

    /// Makes the snapshot outlast the write lock, as it does if it was taken before.
    #[inline]
    pub(crate) fn pin_snapshot(&mut self) -> Result<()> {
        if self.lease.is_pinned() { Ok(()) } else { self.store.pin(&mut self.lease) }
    }

    pub(super) fn adopt(&mut self, (snapshot, lease): (Snapshot, Lease), state: TransactionState) {
        let has_changed = snapshot.version != self.snapshot.version;
        self.foreign_changes = self.foreign_changes.wrapping_add(has_changed.into());
        if has_changed || snapshot.format != self.snapshot.format {
            self.recent.clear();
            self.epoch += 1;
        }
        (self.snapshot, self.lease, self.state) = (snapshot, lease, state);
        let cache_pages = self.settings.cache_pages(self.snapshot.format.page_size);
        if cache_pages != self.pool_pages {
            self.pool_pages = cache_pages;
            self.store.set_pool_capacity(cache_pages);
            self.recent.clear();
        }
    }

    /// A number that changes when a snapshot has what other connections have committed.
    pub(crate) fn data_version(&self) -> u32 {
        self.foreign_changes
    }

    pub(crate) fn has_written(&self) -> bool {
        !self.writes.is_empty()
    }

    /// Outside WAL mode, waits until the writer has the file to itself, as it must to commit.
    /// After an error the transaction goes on.
    pub(crate) fn lock_out_readers(&mut self) -> Result<()> {
        self.store.lock_for_commit(&mut self.lease, self.settings.busy_timeout)
    }

    /// Whether the database is, or is about to be, in WAL mode. Needs a snapshot.
    pub(crate) fn is_wal_mode(&self) -> bool {
        self.lease.uses_log() || self.snapshot.format.wal_mode
    }

    /// Commits, if writing, and publishes `attachment` (`None` keeps the last) in the same instant.
    /// Success or not, the state is then as after [`Self::rollback`]; an error has rolled back.
    /// Follow it with `end_read`, or with `forgo_checkpoint` if a statement is still open.
    pub(crate) fn commit(&mut self, attachment: Option<Attachment>) -> Result<()> {
        let outcome = match (self.state, attachment) {
            (TransactionState::Write, attachment) if self.has_written() => {
                self.commit_writes(attachment, None)
            }
            (TransactionState::Write, Some(attachment)) => {
                self.set_attachment(attachment);
                Ok(())
            }
            _ => Ok(()),
        };
        self.rollback();
        outcome
    }

    pub(super) fn commit_writes(
        &mut self,
        attachment: Option<Attachment>,
        joint: Option<Joint<'_>>,
    ) -> Result<()> {
        self.vacuum_at_commit()?;
        let (page_count, mut first_page) = (self.writes.page_count, None);
        if page_count != self.snapshot.page_count
            || !self.lease.uses_log()
            || self.writes.contains(PageNumber::SCHEMA_ROOT)
        {
            header::stamp(self.page_mut(PageNumber::SCHEMA_ROOT)?, page_count);
            first_page = Some(self.page(PageNumber::SCHEMA_ROOT)?);
        }
        let page_size = self.format().page_size;
        // An empty file is created in the new format, and any other journaled in its old one.
        self.former_format.take_if(|_| self.snapshot.page_count == 0);
        self.restore_format();
        self.require_unused_reserved_bytes()?;
        self.recent.clear();
        let Self { writes, settings, snapshot, lease, .. } = self;
        let mut spares = std::mem::take(&mut writes.spares);
        let numbers = writes.sorted_numbers();
        let commit = Commit {
            numbers: &numbers[..numbers.partition_point(|number| number.0 <= page_count)],
            copy_out: &|numbers, out| writes.copy_out(numbers, out),
            page_size,
            page_count,
            synchronous: settings.synchronous,
        };
        let resident = &|number| writes.resident(number).cloned();
        let joint = joint.map(|it| Joint { super_journal: it.super_journal, decide: it.decide });
        let outcome = Outcome { first_page, resident, spares: &mut spares, attachment, joint };
        let frame_count = self.store.commit((snapshot, lease), &commit, outcome, settings)?;
        self.writes.spares = spares;
        self.checkpoint_due = (1..=frame_count).contains(&settings.autocheckpoint_frames);
        Ok(())
    }

    /// An extension that keeps a checksum or a nonce in each page has one in page 1. One that uses
    /// only some pages is left alone for as long as no write touches them.
    pub(super) fn require_unused_reserved_bytes(&mut self) -> Result<()> {
        let Format { page_size, usable_size, .. } = self.snapshot.format;
        if usable_size == page_size || planted!(ReservedBytesSpoiled) {
            return Ok(());
        }
        for number in [PageNumber::SCHEMA_ROOT].into_iter().chain(self.writes.sorted_numbers()) {
            if number.0 <= self.snapshot.page_count
                && self.fetch(number)?[usable_size..].iter().any(|&byte| byte != 0)
            {
                return Err(header::unwritable("a database whose reserved bytes are in use"));
            }
        }
        Ok(())
    }

    /// Moves the file into WAL mode or out of it. A new file only notes what it is to be, so that
    /// its page size can still be chosen. There must be no snapshot.
    pub(crate) fn set_wal_mode(&mut self, wal_mode: bool) -> Result<()> {
        if !wal_mode {
            self.store.request_wal_mode(false);
            let begun = self.store.begin_write_without_log(self.settings.busy_timeout)?;
            self.adopt(begun, TransactionState::Write);
            self.start_writing()?;
        } else {
            self.store.request_wal_mode(true);
            self.begin_write()?;
        }
        let is_new = self.snapshot.page_count == 0;
        let mut change = || {
            if self.snapshot.format.wal_mode != wal_mode || is_new && wal_mode {
                header::set_wal_mode(self.page_mut(PageNumber::SCHEMA_ROOT)?, wal_mode);
            }
            self.commit(None)
        };
        let outcome = change();
        self.end_read();
        outcome
    }

    /// Undoes all writes, drops all savepoints, and gives up the write lock. The snapshot goes with
    /// it, unless it is [pinned](Self::pin_snapshot).
    pub(crate) fn rollback(&mut self) {
        self.writes.clear();
        self.restore_format();
        if self.state == TransactionState::Write {
            self.epoch += 1;
            self.store.end_write(&self.snapshot, &mut self.lease);
            self.state = TransactionState::Read;
            if !self.lease.is_pinned() {
                (self.state, self.lease) = (TransactionState::None, Lease::default());
            }
        }
    }

    /// Rolls back, gives up the snapshot, and runs the automatic checkpoint if one is due.
    pub(crate) fn end_read(&mut self) {
        self.rollback();
        if self.state == TransactionState::Read {
            self.state = TransactionState::None;
            self.store.end(std::mem::take(&mut self.lease));
        }
        if std::mem::take(&mut self.checkpoint_due)
            && let Err(error) = self.checkpoint(CheckpointMode::Passive)
        {
            log::warn!("the automatic checkpoint failed: {error}");
        }
    }

    /// Leaves a due checkpoint to the next commit, so that no statement that only reads runs one.
    pub(crate) fn forgo_checkpoint(&mut self) {
        self.checkpoint_due = false;
    }

    /// Makes sure that no crash can take back what the snapshot shows.
    pub(crate) fn make_snapshot_durable(&self) -> Result<()> {
        self.store.make_durable(&self.snapshot, &self.lease)
    }

    /// Locked if this connection holds a snapshot.
    pub(crate) fn checkpoint(&mut self, mode: CheckpointMode) -> Result<CheckpointResult> {
        if self.state != TransactionState::None {
            return Err(ErrorCode::Locked.into());
        }
        self.store.checkpoint(mode, self.settings.synchronous, self.settings.busy_timeout)
    }
}
