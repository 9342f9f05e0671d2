//! Checkpoints: copying the log to the database file.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::log::Log;
use super::marks::try_lock_marks;
use super::{Shared, Store};
use crate::io::{File, HandOver};
use crate::storage::Synchronous;
use crate::storage::files::length_of;
use crate::storage::lock::{MARK_COUNT, Slot};
use crate::storage::page::{BATCH_BYTES, Page, PageNumber, read_exactly};
use crate::storage::wait::{Attempt, Backoff, retry};
use crate::storage::wal::{FrameIndex, LogEnd, SharedIndex, UNUSED_MARK, Version};
use crate::{Result, planted};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CheckpointMode {
    /// Copies what it can, and neither waits for anyone nor holds anyone up.
    Passive,
    /// Waits for the writer and for old snapshots, and copies everything.
    Full,
    /// Like `Full`, and waits until no reader uses the log, so that the next commit resets it.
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
pub(super) struct Plan {
    target: Version,
    /// It reaches the log's end.
    is_whole: bool,
    page_size: usize,
    page_count: u32,
    /// The last frame of each page that the database file lacks, by page.
    frames: Vec<(PageNumber, FrameIndex)>,
}

impl Shared {
    pub(super) fn plan_checkpoint(&self, end: &LogEnd, frames: Range<u32>) -> Plan {
        let mut plan = Plan {
            target: self.index.version_after(frames.end),
            is_whole: frames.end == end.frame_count,
            page_size: end.header.page_size,
            page_count: end.page_count,
            frames: self.index.frames(frames),
        };
        plan.frames.sort_unstable_by_key(|&(number, frame)| (number, Reverse(frame)));
        plan.frames.dedup_by_key(|(number, _)| *number);
        plan
    }
}

/// A checkpoint that holds its lock.
pub(super) struct Checkpoint<'a> {
    pub(super) log: &'a Arc<Log>,
    pub(super) index: &'a SharedIndex,
    pub(super) synchronous: Synchronous,
    /// For all its waits together.
    pub(super) backoff: Backoff,
    /// What follows it will sync the database file.
    pub(super) syncs_late: bool,
}

impl Store {
    pub(in crate::storage) fn checkpoint(
        &self,
        mode: CheckpointMode,
        synchronous: Synchronous,
        timeout: Duration,
    ) -> Result<CheckpointResult> {
        if self.shared().log.is_none() {
            self.end(self.begin_read(timeout)?.1);
        }
        let timeout = if mode == CheckpointMode::Passive { Duration::ZERO } else { timeout };
        retry(&*self.io, timeout, || self.try_checkpoint(mode, synchronous, timeout))
    }

    fn try_checkpoint(
        &self,
        mode: CheckpointMode,
        synchronous: Synchronous,
        timeout: Duration,
    ) -> Attempt<CheckpointResult> {
        let log = self.shared().log.clone();
        let Some(log) = &log else { return Ok(CheckpointResult::not_started(false)) };
        self.require_writable()?;
        self.require_database_name()?;
        let (index, io) = (log.writable_index()?, &*self.io);
        self.settled_end(log, index, false)?;
        self.hand_over(HandOver::Checkpoint);
        let Some(_checkpoint) = index.locks.try_exclusive(Slot::Checkpoint)? else {
            return Ok(CheckpointResult::not_started(true));
        };
        let mut backoff = Backoff::new(timeout);
        let write = match mode {
            CheckpointMode::Passive => None,
            _ => backoff.until(io, || index.locks.try_exclusive(Slot::Write))?,
        };
        let syncs_late = mode == CheckpointMode::Truncate && planted!(WalTruncatedBeforeSync);
        let mut checkpoint = Checkpoint { log, index, synchronous, backoff, syncs_late };
        let (end, copied) = self.copy_what_readers_allow(&mut checkpoint)?;
        let mut result = CheckpointResult {
            busy: mode != CheckpointMode::Passive && (write.is_none() || copied < end.frame_count),
            log_frames: end.frame_count.into(),
            checkpointed_frames: copied.into(),
        };
        if mode >= CheckpointMode::Restart && !result.busy {
            let marks = checkpoint.backoff.until(io, || try_lock_marks(index))?;
            result.busy = marks.is_none();
            if mode == CheckpointMode::Truncate && marks.is_some() {
                self.truncate_log(&checkpoint, end)?;
                (result.log_frames, result.checkpointed_frames) = (0, 0);
            }
        }
        if syncs_late {
            self.database.sync()?;
        }
        Ok(result)
    }

    /// Returns the log's end, and how many of its frames the database file then has.
    pub(super) fn copy_what_readers_allow(
        &self,
        checkpoint: &mut Checkpoint<'_>,
    ) -> Attempt<(LogEnd, u32)> {
        let Checkpoint { log, index, synchronous, .. } = *checkpoint;
        let end = self.catch_up(log, index, |_, end| Ok(end))?;
        self.hand_over(HandOver::Checkpoint);
        let unchanged = Ok((end, index.copied().min(end.frame_count)));
        if index.copied() >= end.frame_count {
            return unchanged;
        }
        let target = self.oldest_mark(checkpoint, end.frame_count)?;
        let lock_out = || index.locks.try_exclusive(Slot::Mark(0));
        let lock = match index.copied() < target {
            true => checkpoint.backoff.until(&*self.io, lock_out)?,
            false => None,
        };
        let Some(_lock) = lock else { return unchanged };
        // SQLite's writer resets a log that had all been copied, and holds mark 0 meanwhile.
        if index.was_reset_since(&end) && !planted!(CheckpointMissesWalReset) {
            return Ok((end, end.frame_count));
        }
        let plan = self.shared().plan_checkpoint(&end, index.copied()..target);
        self.require_one_name()?;
        let file = {
            let mut state = self.hold_log(log)?;
            if synchronous != Synchronous::Off {
                self.make_log_durable(log, &mut state, plan.target)?;
            }
            state.as_found = None;
            self.log_file_for(log, &state)?
        };
        index.set_being_copied(target);
        self.copy_frames(&plan, &*file)?;
        if synchronous == Synchronous::Off {
            self.shared().lax_checkpoints.0 += 1;
        } else if !checkpoint.syncs_late {
            // If this fails, the count stays, and the next checkpoint writes every page again.
            self.database.sync()?;
        }
        self.hand_over(HandOver::Checkpoint);
        index.set_copied(target);
        Ok((end, target))
    }

    /// How far readers let a checkpoint go. The marks that nobody uses are moved out of its way.
    fn oldest_mark(&self, checkpoint: &mut Checkpoint<'_>, mut target: u32) -> Result<u32> {
        let index = checkpoint.index;
        for number in 1..MARK_COUNT {
            let slot = Slot::Mark(number);
            if planted!(CheckpointIgnoresOtherProcesses) && !index.locks.is_held_here(slot) {
                continue;
            }
            let clear = || {
                if index.mark(number) >= target {
                    return Ok(Some(()));
                }
                let moved = if number == 1 { target } else { UNUSED_MARK };
                Ok(index.locks.try_exclusive(slot)?.map(|_lock| index.set_mark(number, moved)))
            };
            if checkpoint.backoff.until(&*self.io, clear)?.is_none() {
                target = target.min(index.mark(number));
            }
        }
        Ok(target)
    }

    /// Writes each run of neighbouring pages with one call.
    pub(super) fn copy_frames(&self, plan: &Plan, log: &dyn File) -> Result<()> {
        let page_size = plan.page_size;
        // SQLite's VACUUM leaves frames of pages that are no longer part of the database.
        let kept = plan.frames.partition_point(|(number, _)| number.0 <= plan.page_count);
        let runs = plan.frames[..kept].chunk_by(|left, right| left.0.0 + 1 == right.0.0);
        let (mut buffer, mut frames) = (Vec::new(), Vec::new());
        for batch in runs.flat_map(|run| run.chunks(BATCH_BYTES / page_size)) {
            if let [(number, _)] = *batch
                && let Some(page) = self.pooled(number, plan)
            {
                self.database.write_at(&page, number.offset(page_size))?;
                continue;
            }
            buffer.clear();
            for run in batch.chunk_by(|left, right| left.1.is_just_before(right.1)) {
                self.append_pages((plan, log), run, &mut frames, &mut buffer)?;
            }
            self.database.write_at(&buffer, batch[0].0.offset(page_size))?;
        }
        let length = u64::from(plan.page_count) * page_size as u64;
        if plan.is_whole && self.database.length()? != length {
            self.database.truncate(length)?;
        }
        Ok(())
    }

    fn pooled(&self, number: PageNumber, plan: &Plan) -> Option<Page> {
        self.shared().pool.get(number, plan.target)
    }

    /// Appends the pages of neighbouring frames to `out`. Those from the first that the pool lacks
    /// are read with one call, into `frames`.
    fn append_pages(
        &self,
        (plan, log): (&Plan, &dyn File),
        mut run: &[(PageNumber, FrameIndex)],
        frames: &mut Vec<u8>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        while let [(number, _), rest @ ..] = run
            && let Some(page) = self.pooled(*number, plan)
        {
            out.extend_from_slice(&page);
            run = rest;
        }
        let Some((&(_, first), &(_, last))) = run.first().zip(run.last()) else { return Ok(()) };
        let (page_size, start) = (plan.page_size, first.page_offset(plan.page_size));
        let place = |frame: FrameIndex| (frame.page_offset(page_size) - start) as usize;
        frames.resize(place(last) + page_size, 0);
        read_exactly(log, frames, start)?;
        for &(_, frame) in run {
            out.extend_from_slice(&frames[place(frame)..][..page_size]);
        }
        Ok(())
    }

    /// A truncation may be half done at a crash, so the frames are disowned first.
    fn truncate_log(&self, checkpoint: &Checkpoint<'_>, mut end: LogEnd) -> Result<()> {
        let Checkpoint { log, index, synchronous, .. } = *checkpoint;
        if length_of(&*self.io, &self.paths.log)? <= Some(0) {
            return Ok(());
        }
        let mut state = self.hold_log(log)?;
        if end.frame_count > 0 {
            end = self.reset_log(index, end);
        }
        let file = self.log_for_writing(log, &mut state)?;
        self.catch_up_on_database_sync(synchronous)?;
        let page_size = self.newest().format.page_size;
        state.writer.write_header(&*self.io, &*file, end, page_size, synchronous)?;
        Ok(file.truncate(0)?)
    }
}
