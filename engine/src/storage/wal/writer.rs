//! Appends to the log file, and knows whether a sync of it can be believed.

use super::format::{FRAME_HEADER_SIZE, FrameHeader, LogHeader};
use super::{FrameIndex, LogEnd};
use crate::io::{File, Io};
use crate::storage::Synchronous;
use crate::storage::commit::Commit;
use crate::storage::page::{BATCH_BYTES, PageNumber};
use crate::{ErrorCode, Result, planted};

/// What this process knows of the bytes past the log's end.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Tail {
    /// They may be what a loss of power has left of several commits.
    #[default]
    Unknown,
    /// They are harmless, unless another process has died or failed in a commit since.
    Harmless,
    /// They may be a commit of its own that has failed.
    Failed,
}

#[derive(Default)]
pub(crate) struct LogWriter {
    /// Committed frames may have been through a failed sync.
    pub(crate) is_doubtful: bool,
    tail: Tail,
    reset_count: u32,
    buffer: Vec<u8>,
}

impl LogWriter {
    /// Appends a commit after `end`, up to which the log may be known to be durable. After an error
    /// the log ends where it did, though recovery may yet find the commit.
    pub(crate) fn append(
        &mut self,
        io: &dyn Io,
        file: &dyn File,
        (mut end, is_durable): (LogEnd, bool),
        commit: &Commit<'_>,
    ) -> Result<LogEnd> {
        let is_durable = is_durable || end.frame_count == 0;
        let mut sync_commit = commit.synchronous == Synchronous::Full;
        if end.frame_count == 0 {
            sync_commit &= !(planted!(NoSyncAfterWalReset) && end.page_count > 0);
            end = self.write_header(io, file, end, commit.page_size, commit.synchronous)?;
        } else if self.has_stale_tail(file, &end, sync_commit)? {
            self.tail = Tail::Failed;
            file.truncate(end.length())?;
            self.sync(file, is_durable)?;
        }
        self.tail = Tail::Failed;
        let outcome = self.write_frames(file, end, commit).and_then(|end| match sync_commit {
            true => self.sync(file, is_durable).map(|()| end),
            false => Ok(end),
        });
        match outcome {
            Ok(_) => self.tail = Tail::Harmless,
            Err(_) => spoil(file, &end),
        }
        outcome
    }

    /// A synced commit makes an end of the one that it overwrites. Any other may be lost, and leave it.
    fn has_stale_tail(&self, file: &dyn File, end: &LogEnd, sync_commit: bool) -> Result<bool> {
        let mut next = [0; FRAME_HEADER_SIZE];
        Ok(match self.tail {
            Tail::Unknown => file.length()? > end.length(),
            Tail::Harmless if sync_commit => false,
            Tail::Harmless => file.read_at(&mut next, end.length())? > 0 && end.header.owns(&next),
            Tail::Failed => true,
        })
    }

    /// Disowns every frame in the file.
    pub(crate) fn write_header(
        &mut self,
        io: &dyn Io,
        file: &dyn File,
        previous: LogEnd,
        page_size: usize,
        synchronous: Synchronous,
    ) -> Result<LogEnd> {
        let mut end = previous.reset(io);
        end.header = LogHeader { page_size, big_endian: false, ..end.header };
        // A failed commit's frames have the salts of the last header written, not those of `previous`.
        end.header.salts[7] = end.header.salts[7].wrapping_add(self.reset_count as u8);
        let bytes;
        (bytes, end.checksum) = end.header.encode(self.reset_count);
        self.reset_count = self.reset_count.wrapping_add(1);
        file.write_at(&bytes, 0)?;
        if synchronous != Synchronous::Off {
            self.sync(file, true)?;
        }
        (self.is_doubtful, self.tail) = (false, Tail::Harmless);
        Ok(end)
    }

    fn write_frames(
        &mut self,
        file: &dyn File,
        mut end: LogEnd,
        commit: &Commit<'_>,
    ) -> Result<LogEnd> {
        let header = end.header;
        for batch in commit.numbers.chunks(BATCH_BYTES / header.page_size) {
            let offset = FrameIndex(end.frame_count).offset(header.page_size);
            let frame_size = FRAME_HEADER_SIZE + header.page_size;
            if self.buffer.len() < batch.len() * frame_size {
                self.buffer.resize(batch.len() * frame_size, 0);
            }
            let frames = &mut self.buffer[..batch.len() * frame_size];
            fill_pages(frames, batch, commit)?;
            for (bytes, &number) in frames.chunks_mut(frame_size).zip(batch) {
                let commits = commit.numbers.last() == Some(&number) || planted!(EveryFrameCommits);
                let frame =
                    FrameHeader { number, page_count: commits.then_some(commit.page_count) };
                header.seal_frame(frame, bytes, &mut end.checksum);
                end.frame_count = end.frame_count.checked_add(1).ok_or(ErrorCode::Full)?;
            }
            file.write_at(frames, offset)?;
        }
        let commit_count = end.commit_count.wrapping_add(1);
        Ok(LogEnd { page_count: commit.page_count, commit_count, ..end })
    }

    /// Goes on in a durable copy of the commits.
    pub(crate) fn adopt_copy(&mut self) {
        (self.is_doubtful, self.tail) = (false, Tail::Harmless);
    }

    /// `is_durable` tells that no committed frame depends on this sync.
    pub(crate) fn sync(&mut self, file: &dyn File, is_durable: bool) -> Result<()> {
        let mut outcome = file.sync();
        if outcome.is_err() && planted!(FailedSyncBelieved) {
            outcome = file.sync();
        }
        self.is_doubtful |= outcome.is_err() && !is_durable;
        Ok(outcome?)
    }
}

/// Puts each page in its frame. Many may have spilled, and are best fetched together: they arrive at
/// the buffer's end, and each moves forward.
fn fill_pages(frames: &mut [u8], numbers: &[PageNumber], commit: &Commit<'_>) -> Result<()> {
    const FEW_PAGES: usize = 16;
    let frame_size = FRAME_HEADER_SIZE + commit.page_size;
    if numbers.len() <= FEW_PAGES {
        return (frames.chunks_mut(frame_size).zip(numbers)).try_for_each(|(frame, &number)| {
            (commit.copy_out)(&[number], &mut frame[FRAME_HEADER_SIZE..])
        });
    }
    let first_page = numbers.len() * FRAME_HEADER_SIZE;
    (commit.copy_out)(numbers, &mut frames[first_page..])?;
    for position in 0..numbers.len() {
        let from = first_page + position * commit.page_size;
        frames
            .copy_within(from..from + commit.page_size, position * frame_size + FRAME_HEADER_SIZE);
    }
    Ok(())
}

/// Hides a failed commit from a recovery that no crash has caused, as far as the disk allows. Its
/// first frame loses its page number, and keeps the salts by which the next writer notices it.
fn spoil(file: &dyn File, end: &LogEnd) {
    file.write_at(&[0; 4], FrameIndex(end.frame_count).offset(end.header.page_size)).ok();
}
