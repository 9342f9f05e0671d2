//! Committing: to the log, or else in place.

use std::sync::Arc;
use std::time::Duration;

use super::journaled::JournalState;
use super::log::Log;
use super::marks::{move_a_mark, try_lock_marks};
use super::{Attachment, Lease, Shared, Snapshot, Store};
use crate::io::HandOver;
use crate::storage::commit::{Commit, Joint};
use crate::storage::files::remove_if_present;
use crate::storage::header::{Format, HEADER_SIZE, HeaderField, is_in_wal_mode};
use crate::storage::lock::{MARK_COUNT, Slot};
use crate::storage::node::empty_first_page;
use crate::storage::page::{Page, PageNumber, Spares};
use crate::storage::wait::{Stop, retry};
use crate::storage::wal::{LogEnd, SharedIndex, UNUSED_MARK, Version};
use crate::storage::{JournalMode, Settings, Synchronous};
use crate::{ErrorCode, Result, planted};

/// What a commit leaves behind in this process, and what else it waits for.
pub(in crate::storage) struct Outcome<'a> {
    /// The first page, if it is among those written.
    pub(in crate::storage) first_page: Option<Page>,
    /// Those of the pages that are in memory.
    pub(in crate::storage) resident: &'a dyn Fn(PageNumber) -> Option<Page>,
    /// Takes the buffers of the pages' older versions.
    pub(in crate::storage) spares: &'a mut Spares,
    /// `None` keeps the last.
    pub(in crate::storage) attachment: Option<Attachment>,
    /// Only for a commit through a journal.
    pub(in crate::storage) joint: Option<Joint<'a>>,
}

impl Shared {
    /// Shows a commit to new snapshots, all at once, and returns its own.
    fn publish(
        &mut self,
        base: &Snapshot,
        version: Version,
        commit: &Commit<'_>,
        outcome: Outcome<'_>,
    ) -> Snapshot {
        if commit.page_size != base.format.page_size {
            self.pool.clear();
        }
        for &number in commit.numbers {
            match (outcome.resident)(number) {
                Some(page) => outcome.spares.keep(self.pool.put(number, page, version)),
                None => self.pool.remove(number),
            }
        }
        let mut newest = Snapshot { version, page_count: commit.page_count, ..base.clone() };
        if let Some(page) = &outcome.first_page {
            newest.schema_cookie = HeaderField::SchemaCookie.get(page);
            newest.format = Format::parse(page).unwrap_or(newest.format);
        }
        newest.attachment = outcome.attachment.or(newest.attachment);
        self.newest = newest.clone();
        newest
    }
}

impl Store {
    /// Makes `commit` the newest version, and moves the writer's `snapshot` on to it.
    /// Returns how many frames the log then has.
    pub(in crate::storage) fn commit(
        &self,
        (snapshot, lease): (&mut Snapshot, &mut Lease),
        commit: &Commit<'_>,
        outcome: Outcome<'_>,
        settings: &Settings,
    ) -> Result<u32> {
        self.lock_for_commit(lease, settings.busy_timeout)?;
        self.hand_over(HandOver::Commit);
        if !lease.uses_log() {
            let mut gate = self.pass_gate()?;
            if snapshot.page_count > 0 || !snapshot.format.wal_mode {
                let mode = settings.journal_mode;
                self.commit_in_place(&mut gate, (snapshot, lease), commit, outcome, mode)?;
                return Ok(0);
            }
            self.create_in_wal_mode(&mut gate, (snapshot, lease), commit.synchronous)?;
        }
        let log = lease.log.as_ref().expect("the database is in WAL mode");
        let frame_count = self.commit_to_log(log, snapshot, commit, outcome)?;
        self.hand_over(HandOver::Commit);
        Ok(frame_count)
    }

    fn commit_in_place(
        &self,
        state: &mut JournalState,
        (snapshot, lease): (&mut Snapshot, &mut Lease),
        commit: &Commit<'_>,
        mut outcome: Outcome<'_>,
        mut mode: JournalMode,
    ) -> Result<()> {
        self.require_database_name()?;
        self.require_one_name()?;
        let first_page = outcome.first_page.as_ref().expect("each commit changes the header");
        let header = first_page[..HEADER_SIZE].to_vec();
        let enters_wal_mode = is_in_wal_mode(&header);
        if snapshot.page_count == 0 || enters_wal_mode {
            // They can't be this database's, and would be taken for it.
            remove_if_present(&*self.io, &self.paths.log)?;
            remove_if_present(&*self.io, &self.paths.shm)?;
        }
        if enters_wal_mode {
            mode = JournalMode::Delete;
        }
        let version = self.write_in_place(
            state,
            (snapshot, lease),
            commit,
            mode,
            enters_wal_mode,
            outcome.joint.take(),
        )?;
        let mut shared = self.shared();
        *snapshot = shared.publish(snapshot, version, commit, outcome);
        // The next transaction has to open the log.
        shared.header = Some(header).filter(|_| !enters_wal_mode);
        Ok(())
    }

    /// A log beside an empty file counts for nothing. So a database's first page is committed by
    /// itself, and the transaction then goes on as the writer of a new log.
    fn create_in_wal_mode(
        &self,
        state: &mut JournalState,
        (snapshot, lease): (&mut Snapshot, &mut Lease),
        synchronous: Synchronous,
    ) -> Result<()> {
        let mut created = snapshot.clone();
        self.commit_empty_database(state, (&mut created, lease), synchronous)?;
        let database_lock = lease.read.take().expect("a writer has locked the database");
        // Nobody else can be there, as the lock is exclusive and the files are new.
        let log = self.open_log(database_lock).map_err(|stop| match stop {
            Stop::Failed(error) => error,
            _ => ErrorCode::Busy.into(),
        })?;
        let index = log.writable_index()?;
        let write = index.locks.try_exclusive(Slot::Write)?.ok_or(ErrorCode::Busy)?;
        (lease.pending, lease.write) = (None, None);
        self.hold_log(&log)?.database_lock.as_ref().map_or(Ok(()), |lock| lock.downgrade())?;
        self.shared().log = Some(log.clone());
        let mut write = Some(write);
        let (mut created, mut writing) = retry(&*self.io, Duration::ZERO, || {
            self.begin_with(&log, index, write.take().ok_or(Stop::Locked)?)
        })?;
        self.examine(&mut created, &writing)?;
        if lease.is_pinned {
            self.pin(&mut writing)?;
        }
        (*snapshot, *lease) = (created, writing);
        Ok(())
    }

    /// Gives an empty file its first page, with the exclusive lock.
    pub(super) fn commit_empty_database(
        &self,
        state: &mut JournalState,
        (snapshot, lease): (&mut Snapshot, &mut Lease),
        synchronous: Synchronous,
    ) -> Result<()> {
        let Format { page_size, .. } = snapshot.format;
        let page = empty_first_page(&snapshot.format);
        let commit = Commit {
            numbers: &[PageNumber::SCHEMA_ROOT],
            copy_out: &|_, out| {
                out.copy_from_slice(&page);
                Ok(())
            },
            page_size,
            page_count: 1,
            // Later connections that promise durability build on it.
            synchronous: synchronous.max(Synchronous::Normal),
        };
        let outcome = Outcome {
            first_page: Some(page.clone()),
            resident: &|_| None,
            spares: &mut Spares::default(),
            attachment: None,
            joint: None,
        };
        self.commit_in_place(state, (snapshot, lease), &commit, outcome, JournalMode::Delete)
    }

    fn commit_to_log(
        &self,
        log: &Arc<Log>,
        snapshot: &mut Snapshot,
        commit: &Commit<'_>,
        outcome: Outcome<'_>,
    ) -> Result<u32> {
        let index = log.writable_index()?;
        let mut state = self.hold_log(log)?;
        let file = self.log_for_writing(log, &mut state)?;
        self.catch_up_on_database_sync(commit.synchronous)?;
        let (mut end, is_durable) = {
            let shared = self.shared();
            (shared.log_end.expect("the writer has caught up"), shared.durable >= snapshot.version)
        };
        if end.frame_count > 0 && index.copied() == end.frame_count {
            end = self.try_reset(index, end)?;
        }
        if end.frame_count == 0 {
            // SQLite zeroes it after the reset, and may have died in between.
            index.set_copied(0);
            // A reader that can't write the index needs a mark to be there.
            if (1..MARK_COUNT).all(|number| index.mark(number) == UNUSED_MARK) {
                move_a_mark(index, 0)?;
            }
        }
        index.enter(&end, commit.numbers)?;
        let end = state.writer.append(&*self.io, &*file, (end, is_durable), commit)?;
        index.announce(&end);
        self.hand_over(HandOver::Commit);
        let mut shared = self.shared();
        index.publish(&end);
        commit.numbers.iter().for_each(|&number| shared.index.push(number));
        let version = shared.index.end();
        *snapshot = shared.publish(snapshot, version, commit, outcome);
        shared.log_end = Some(end);
        if commit.synchronous == Synchronous::Full {
            shared.durable = version;
        }
        Ok(end.frame_count)
    }

    /// Resets a log that has all been copied, unless it has readers. Returns its end either way.
    fn try_reset(&self, index: &SharedIndex, end: LogEnd) -> Result<LogEnd> {
        // SQLite doesn't ask for this lock, and its older releases' checkpoints can miss a reset.
        let checkpoint = index.locks.try_exclusive(Slot::Checkpoint)?;
        if checkpoint.is_none() && !planted!(CheckpointMissesWalReset) {
            return Ok(end);
        }
        Ok(try_lock_marks(index)?.map_or(end, |_marks| self.reset_log(index, end)))
    }

    /// Needs the write lock, that of checkpoints, and those of the marks from 1.
    pub(super) fn reset_log(&self, index: &SharedIndex, end: LogEnd) -> LogEnd {
        let end = end.reset(&*self.io);
        // This comes first, so that a death in between only makes the checkpoint be done again.
        index.set_copied(0);
        index.announce(&end);
        self.hand_over(HandOver::Checkpoint);
        let mut shared = self.shared();
        index.publish(&end);
        index.set_being_copied(0);
        (1..MARK_COUNT).for_each(|it| index.set_mark(it, if it == 1 { 0 } else { UNUSED_MARK }));
        shared.index.reset();
        shared.log_end = Some(end);
        end
    }
}
