//! Transactions outside WAL mode, by the locks on the database file and a rollback journal.
//!
//! Readers share one lock. One of them may also be the writer, whose changes stay in its write set.
//! To commit, it lets no new reader in, waits for the others to leave, and writes the file in place.

use std::io::ErrorKind::StorageFull;
use std::sync::Arc;
use std::time::Duration;

use super::{Lease, ReadAhead, Snapshot, Store};
use crate::io::{Access, Lock};
use crate::storage::commit::{Commit, Joint};
use crate::storage::files::{is_forbidden, length_of, open, open_if_present, replace_with_copy};
use crate::storage::header::{is_in_wal_mode, is_sealed};
use crate::storage::journal::{HotJournal, JournalWriter, super_journal};
use crate::storage::lock::{Guard, Slot};
use crate::storage::page::{BATCH_BYTES, PageNumber, Spares};
use crate::storage::wait::{Attempt, IoMutexGuard, Stop, retry};
use crate::storage::wal::Version;
use crate::storage::{JournalMode, Synchronous};
use crate::{Result, planted};

#[derive(Default)]
pub(super) struct JournalState {
    /// The version after this process's last commit, whose journal is durably out of force.
    retired_at: Option<Version>,
    /// The one that a read-only store last found.
    hot: Option<Arc<HotJournal>>,
}

impl Store {
    pub(super) fn pass_gate(&self) -> Result<IoMutexGuard<'_, JournalState>> {
        self.gate.lock(&*self.io, &*self.database)
    }

    /// If the file turns out to be in WAL mode, it opens the log for the next attempt.
    pub(super) fn try_begin_journaled(&self, writes: bool) -> Attempt<(Snapshot, Lease)> {
        let mut gate = self.pass_gate()?;
        let shared = self.shared();
        if shared.log.is_some() {
            return Err(Stop::Unsettled);
        }
        // The first writer of a new database holds up no reader, as in the mode that it is bound for.
        if shared.header.as_ref().is_some_and(Vec::is_empty)
            && self.locks.is_held_here(Slot::Reserved)
        {
            return if writes {
                Err(Stop::Locked)
            } else {
                Ok((shared.newest.clone(), Lease::default()))
            };
        }
        let was_read = shared.header.is_some();
        drop(shared);
        if self.locks.is_held_here(Slot::Pending)
            || self.locks.held_elsewhere(Slot::Pending)? == Lock::Exclusive
        {
            return Err(Stop::Locked);
        }
        let read = self.locks.try_shared(Slot::Database)?.ok_or(Stop::Locked)?;
        let journal = match was_read && planted!(SurvivorMissesHotJournal) {
            true => None,
            false => self.deal_with_hot_journal(&mut gate, &read)?,
        };
        let header = self.read_header(journal.as_deref())?;
        // Like SQLite, it disregards whatever lies beside an empty database.
        if journal.is_none()
            && !header.is_empty()
            && (is_in_wal_mode(&header) || length_of(&*self.io, &self.paths.log)? > Some(0))
        {
            let log = self.open_log(read)?;
            self.shared().log = Some(log);
            return Err(Stop::Unsettled);
        }
        let mut lease = Lease { read: Some(read), journal, ..Lease::default() };
        let mut shared = self.shared();
        if shared.header.as_ref() != Some(&header) {
            shared.start_over();
            shared.header = Some(header);
        }
        let mut snapshot = shared.newest.clone();
        drop(shared);
        self.examine(&mut snapshot, &lease)?;
        if writes {
            lease.write = Some(self.locks.try_exclusive(Slot::Reserved)?.ok_or(Stop::Locked)?);
        } else if snapshot.page_count == 0 {
            lease = Lease::default();
        }
        Ok((snapshot, lease))
    }

    /// Undoes the commit of a writer that has died. A read-only store gets the journal instead.
    fn deal_with_hot_journal(
        &self,
        state: &mut JournalState,
        read: &Guard,
    ) -> Attempt<Option<Arc<HotJournal>>> {
        let (io, path) = (&*self.io, &self.paths.journal);
        let known = state.hot.take();
        if length_of(io, path)? <= Some(0) {
            return Ok(None);
        }
        let Some(file) = open_if_present(io, path, Access::Read)? else { return Ok(None) };
        if !HotJournal::has_magic(&*file)?
            || self.locks.is_taken(Slot::Reserved)?
            || self.database.length()? == 0
        {
            return Ok(None);
        }
        // Once the database has moved, a journal of that name is another's.
        self.require_database_name()?;
        if !self.read_only {
            let _pending = self.locks.try_exclusive(Slot::Pending)?.ok_or(Stop::Locked)?;
            read.try_upgrade()?.then_some(()).ok_or(Stop::Locked)?;
            state.retired_at = None;
            self.roll_back_found_journal()?;
            read.downgrade()?;
            return Ok(None);
        }
        state.hot = match known {
            Some(known) if known.is_in_force()? => Some(known),
            _ => {
                let Some(mut journal) = HotJournal::scan(io, file)? else { return Ok(None) };
                journal.forget_unchanged(&*self.database)?;
                // It may have been a live writer's, which has given up between the two questions.
                if !journal.is_in_force()? {
                    return Err(Stop::Unsettled);
                }
                Some(Arc::new(journal))
            }
        };
        Ok(state.hot.clone())
    }

    /// Needs the exclusive lock.
    fn roll_back_found_journal(&self) -> Result<()> {
        let (io, path) = (&*self.io, &*self.paths.journal);
        let Some(found) = open_if_present(io, path, Access::Read)? else { return Ok(()) };
        if !HotJournal::has_magic(&*found)? {
            return Ok(());
        }
        match replace_with_copy(io, path, &*found, found.length()?) {
            Ok(()) => {}
            // A full disk must not keep the database from being read.
            Err(error) if is_forbidden(&error) || error.kind() == StorageFull => found.sync()?,
            Err(error) => return Err(error.into()),
        }
        io.sync_directory(path)?;
        match HotJournal::scan(io, open(io, path, Access::Write)?)? {
            Some(hot) => {
                JournalWriter::play_back(io, path, hot, &*self.database, JournalMode::Delete)
            }
            None => {
                if let Some(named) = super_journal::named_by(&*found, found.length()?)? {
                    super_journal::confirm_gone(io, &named)?;
                    return Ok(io.remove(path)?);
                }
                JournalWriter::open(io, path, Synchronous::Full, false)?
                    .clear_away(JournalMode::Delete);
                Ok(())
            }
        }
    }

    /// Waits for the readers to leave, if the commit needs that. If it is Busy, the transaction
    /// goes on, and new readers stay out.
    pub(in crate::storage) fn lock_for_commit(
        &self,
        lease: &mut Lease,
        timeout: Duration,
    ) -> Result<()> {
        let Lease { log: None, read: Some(read), pending, .. } = lease else { return Ok(()) };
        if read.is_exclusive() {
            return Ok(());
        }
        retry(&*self.io, timeout, || {
            let _gate = self.pass_gate()?;
            if pending.is_none() {
                *pending = Some(self.locks.try_exclusive(Slot::Pending)?.ok_or(Stop::Locked)?);
            }
            read.try_upgrade()?.then_some(()).ok_or(Stop::Locked)
        })
    }

    /// Writes a commit in place, with the exclusive lock. It may shrink the file, and may have
    /// another page size if it replaces every page. Returns the version that it is to be known by.
    pub(super) fn write_in_place(
        &self,
        state: &mut JournalState,
        (snapshot, lease): (&Snapshot, &mut Lease),
        commit: &Commit<'_>,
        mode: JournalMode,
        enters_wal_mode: bool,
        joint: Option<Joint<'_>>,
    ) -> Result<Version> {
        let super_journal = joint.as_ref().and_then(|joint| joint.super_journal);
        let is_retired = state.retired_at.take() == Some(snapshot.version);
        let mut journal =
            JournalWriter::open(&*self.io, &self.paths.journal, commit.synchronous, is_retired)?
                .naming(super_journal);
        let Snapshot { page_count, format, .. } = *snapshot;
        let shrinks = commit.page_count < page_count || commit.page_size != format.page_size;
        // The pages up to here stay where they are, and the rest are lost unless they are saved.
        let kept = match commit.page_size == format.page_size {
            true => commit.page_count.min(page_count),
            false => 0,
        };
        let overwritten = commit.numbers.iter().copied().take_while(|it| it.0 <= kept);
        let cut_off =
            (kept + 1..=page_count).map(PageNumber).filter(|&it| it != format.lock_page());
        let saved: Vec<_> = overwritten.chain(cut_off).collect();
        let (spares, ahead) = (&mut Spares::default(), &mut ReadAhead::default());
        let original = |number| self.read(number, (snapshot, lease), spares, ahead);
        if let Err(error) = journal.save((format.page_size, page_count), &saved, original) {
            if journal.retire().is_ok() {
                journal.clear_away(mode);
            }
            return Err(error);
        }
        let written = self.write_pages(commit, shrinks);
        let undo = match written.and_then(|()| joint.map_or(Ok(()), |joint| (joint.decide)())) {
            Ok(()) if super_journal.is_some() => None,
            Ok(()) if enters_wal_mode => journal.remove().err().map(|it| (it, journal.put_back())),
            Ok(()) => journal.retire().err().map(|it| (it, journal.reinstate())),
            Err(error) => Some((error, Ok(()))),
        };
        if let Some((error, is_hot)) = undo {
            if is_hot.and_then(|()| journal.roll_back(&*self.database, mode)).is_err() {
                lease.is_broken = true;
                self.shared().start_over();
            }
            return Err(error);
        }
        if !enters_wal_mode {
            journal.clear_away(mode);
        }
        let mut shared = self.shared();
        shared.index.skip();
        let version = shared.index.end();
        if commit.synchronous != Synchronous::Off {
            (state.retired_at, shared.durable) =
                (super_journal.is_none().then_some(version), version);
        }
        Ok(version)
    }

    /// Writes each run of neighbouring pages with one call.
    fn write_pages(&self, commit: &Commit<'_>, mut shrinks: bool) -> Result<()> {
        let (page_size, mut buffer) = (commit.page_size, Vec::new());
        let length = u64::from(commit.page_count) * page_size as u64;
        let runs = commit.numbers.chunk_by(|left, right| left.0 + 1 == right.0);
        for batch in runs.flat_map(|run| run.chunks(BATCH_BYTES / page_size)) {
            buffer.resize(batch.len() * page_size, 0);
            (commit.copy_out)(batch, &mut buffer)?;
            self.database.write_at(&buffer, batch[0].offset(page_size))?;
            // SQLite takes the size of a sealed file from its length, so nothing may follow its pages.
            if batch[0] == PageNumber::SCHEMA_ROOT && is_sealed(&buffer) {
                shrinks = shrinks || self.database.length()? > length;
            }
        }
        if shrinks {
            self.database.truncate(length)?;
        }
        if commit.synchronous != Synchronous::Off {
            self.database.sync()?;
        }
        Ok(())
    }
}
