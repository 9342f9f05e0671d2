//! Checkpoints: copying the log to the database file. Closing is the last of them.

use std::cmp::Reverse;
use std::time::Duration;

use super::Store;
use crate::io::HandOver;
use crate::storage::Synchronous;
use crate::storage::lock::Backoff;
use crate::storage::page::{BATCH_BYTES, PageNumber, read_exactly};
use crate::storage::wal::{FrameIndex, Version};
use crate::{ErrorCode, Result, planted};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CheckpointMode {
    /// Copies what it can, and neither waits for anyone nor holds anyone up.
    Passive,
    /// Waits for the writer and for old snapshots, and copies everything.
    Full,
    /// Like `Full`, after which the next commit resets the log.
    Restart,
    /// Like `Restart`, and cuts the log file to nothing.
    Truncate,
}

/// The row of `PRAGMA wal_checkpoint`. The counts are -1 if the checkpoint could not start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CheckpointResult {
    pub(crate) busy: bool,
    pub(crate) log_frames: i64,
    pub(crate) checkpointed_frames: i64,
}

impl CheckpointResult {
    fn not_started(busy: bool) -> Self {
        Self { busy, log_frames: -1, checkpointed_frames: -1 }
    }
}

/// One checkpoint's work.
struct Plan {
    log_start: Version,
    log_frames: u32,
    target: Version,
    target_frames: u32,
    log_is_durable: bool,
    page_size: usize,
    page_count: u32,
    /// The last frame of each page that the database file lacks, by page.
    frames: Vec<(PageNumber, FrameIndex)>,
}

/// The right to checkpoint, and perhaps the write lock with it.
struct Rights<'a> {
    store: &'a Store,
    writing: bool,
}

impl Drop for Rights<'_> {
    fn drop(&mut self) {
        let mut shared = self.store.shared();
        shared.checkpointing = false;
        shared.writing &= !self.writing;
        drop(shared);
        self.store.hand_over(HandOver::Checkpoint);
    }
}

impl Store {
    pub(in crate::storage) fn checkpoint(
        &self,
        mode: CheckpointMode,
        synchronous: Synchronous,
        timeout: Duration,
    ) -> Result<CheckpointResult> {
        if !self.newest().format.wal_mode {
            return Ok(CheckpointResult::not_started(false));
        }
        if self.read_only {
            return Err(ErrorCode::ReadOnly.into());
        }
        self.require_database_name()?;
        self.hand_over(HandOver::Checkpoint);
        if std::mem::replace(&mut self.shared().checkpointing, true) {
            return Ok(CheckpointResult::not_started(true));
        }
        let mut rights = Rights { store: self, writing: false };
        if mode != CheckpointMode::Passive {
            self.wait_for_others(&mut rights, timeout);
        }
        let plan = self.plan_checkpoint();
        self.hand_over(HandOver::Checkpoint);
        let complete = rights.writing && plan.target_frames == plan.log_frames;
        let truncates = mode == CheckpointMode::Truncate && complete;
        let syncs_late = truncates && planted!(WalTruncatedBeforeSync);
        self.carry_out(&plan, synchronous, syncs_late)?;
        if truncates {
            self.truncate_log(plan.page_size, synchronous)?;
            if syncs_late {
                self.database.sync()?;
            }
            return Ok(CheckpointResult { busy: false, log_frames: 0, checkpointed_frames: 0 });
        }
        Ok(CheckpointResult {
            busy: mode != CheckpointMode::Passive && !complete,
            log_frames: plan.log_frames.into(),
            checkpointed_frames: plan.target_frames.into(),
        })
    }

    /// Takes the write lock and lets old snapshots end, as far as the timeout allows.
    fn wait_for_others(&self, rights: &mut Rights<'_>, timeout: Duration) {
        let mut backoff = Backoff::new(timeout);
        loop {
            let mut shared = self.shared();
            rights.writing = rights.writing || !std::mem::replace(&mut shared.writing, true);
            let newest = shared.newest.version;
            let ready = rights.writing && shared.readers.iter().all(|&reader| reader == newest);
            drop(shared);
            if ready || !backoff.wait(&*self.io) {
                return;
            }
        }
    }

    fn plan_checkpoint(&self) -> Plan {
        let shared = self.shared();
        let target = shared.readers.iter().copied().min().unwrap_or(shared.index.end());
        let mut plan = Plan {
            log_start: shared.index.start(),
            log_frames: shared.index.frame_count(),
            target,
            target_frames: shared.index.frames_in(target),
            log_is_durable: shared.durable >= target,
            page_size: shared.newest.format.page_size,
            page_count: shared.newest.page_count,
            frames: shared.index.frames_between(shared.checkpointed, target),
        };
        drop(shared);
        plan.frames.sort_unstable_by_key(|&(number, frame)| (number, Reverse(frame)));
        plan.frames.dedup_by_key(|(number, _)| *number);
        plan
    }

    fn carry_out(&self, plan: &Plan, synchronous: Synchronous, skip_sync: bool) -> Result<()> {
        if !plan.frames.is_empty() {
            self.make_log_ready_to_copy(plan, synchronous)?;
            self.copy_frames(plan)?;
            if synchronous == Synchronous::Off {
                self.shared().database_unsynced = true;
            } else if !skip_sync {
                // If this fails, `checkpointed` stays, and the next checkpoint writes every page again.
                self.database.sync()?;
            }
        }
        self.hand_over(HandOver::Checkpoint);
        let mut shared = self.shared();
        // A writer may reset a log that had nothing left to copy.
        if shared.index.start() == plan.log_start || planted!(CheckpointMissesWalReset) {
            shared.checkpointed = shared.index.version_after(plan.target_frames);
            debug_assert!(shared.checkpointed == plan.target || planted!(CheckpointMissesWalReset));
        }
        Ok(())
    }

    fn make_log_ready_to_copy(&self, plan: &Plan, synchronous: Synchronous) -> Result<()> {
        if plan.log_is_durable {
            return Ok(());
        }
        let mut log = self.hold_log()?;
        self.prepare(&mut log)?;
        self.anchor(&mut log)?;
        if synchronous != Synchronous::Off {
            log.writer.make_durable(&*self.log_file())?;
        }
        Ok(())
    }

    /// Writes each run of neighbouring pages with one call.
    fn copy_frames(&self, plan: &Plan) -> Result<()> {
        let page_size = plan.page_size;
        // SQLite's VACUUM leaves frames of pages that are no longer part of the database.
        let kept = plan.frames.partition_point(|(number, _)| number.0 <= plan.page_count);
        let runs = plan.frames[..kept].chunk_by(|left, right| left.0.0 + 1 == right.0.0);
        let (mut buffer, mut frames) = (Vec::new(), Vec::new());
        for batch in runs.flat_map(|run| run.chunks(BATCH_BYTES / page_size)) {
            buffer.clear();
            for run in batch.chunk_by(|left, right| left.1.is_just_before(right.1)) {
                self.append_pages(plan, run, &mut frames, &mut buffer)?;
            }
            self.database.write_at(&buffer, batch[0].0.offset(page_size))?;
        }
        let length = u64::from(plan.page_count) * page_size as u64;
        if plan.target_frames == plan.log_frames && self.database.length()? != length {
            self.database.truncate(length)?;
        }
        Ok(())
    }

    /// Appends the pages of neighbouring frames to `out`. Those from the first that the pool lacks
    /// are read with one call, into `frames`.
    fn append_pages(
        &self,
        plan: &Plan,
        mut run: &[(PageNumber, FrameIndex)],
        frames: &mut Vec<u8>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let cached = |number| self.shared().pool.get(number, plan.target);
        while let [(number, _), rest @ ..] = run
            && let Some(page) = cached(*number)
        {
            out.extend_from_slice(&page);
            run = rest;
        }
        let Some((&(_, first), &(_, last))) = run.first().zip(run.last()) else { return Ok(()) };
        let (page_size, start) = (plan.page_size, first.page_offset(plan.page_size));
        let place = |frame: FrameIndex| (frame.page_offset(page_size) - start) as usize;
        frames.resize(place(last) + page_size, 0);
        read_exactly(&*self.log_file(), frames, start)?;
        for &(_, frame) in run {
            out.extend_from_slice(&frames[place(frame)..][..page_size]);
        }
        Ok(())
    }

    /// A truncation may be half done at a crash, so the frames are disowned first.
    fn truncate_log(&self, page_size: usize, synchronous: Synchronous) -> Result<()> {
        if self.shared().log_file.is_none() || self.log_file().length()? == 0 {
            return Ok(());
        }
        let mut log = self.hold_log()?;
        self.prepare(&mut log)?;
        self.reset_log_if_checkpointed(&mut log);
        let file = self.log_file();
        log.writer.write_header(&*self.io, &*file, page_size, synchronous)?;
        Ok(file.truncate(0)?)
    }

    /// Leaves everything in the database file, if anything was written.
    fn close(&self) -> Result<()> {
        let log = self.hold_log()?;
        if !log.prepared {
            return Ok(());
        }
        let owns_log_name = self.owns_log_name(&log)?;
        drop(log);
        self.carry_out(
            &self.plan_checkpoint(),
            Synchronous::Full,
            planted!(WalTruncatedBeforeSync),
        )?;
        self.catch_up_on_database_sync(Synchronous::Full)?;
        if !owns_log_name {
            return Ok(());
        }
        let log = self.hold_log()?;
        // Power loss may bring the log back. That is harmless only if it is whole and no more.
        let must_stay_removed = log.writer.has_stale_tail() || !log.writer.is_durable();
        drop(log);
        self.io.remove(&self.paths.log)?;
        if must_stay_removed {
            self.io.sync_directory(&self.paths.log)?;
        }
        Ok(())
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if self.persistent
            && !std::thread::panicking()
            && let Err(error) = self.close()
        {
            log::warn!("{} is kept for the next open: {error}", self.paths.log.display());
        }
    }
}
