//! Appends to the log file, and knows how much of it can be trusted to be durable.

use super::format::{Checksum, FRAME_HEADER_SIZE, FrameHeader};
use super::{FrameIndex, LogHeader, RecoveredLog};
use crate::io::{File, Io};
use crate::storage::Synchronous;
use crate::storage::page::{BATCH_BYTES, PageNumber, read_exactly};
use crate::{ErrorCode, Result, planted};

pub(crate) struct LogWriter {
    /// The last header that was written, or found.
    header: Option<LogHeader>,
    /// The end of the last commit. At zero frames, the next commit writes a new header.
    end: Position,
    /// How many bytes from the start of the file a successful sync has covered.
    durable_length: u64,
    /// The committed bytes past `durable_length` won't reach the disk unless they are written again.
    needs_rewrite: bool,
    /// Frames that aren't committed may lie past the end.
    has_stale_tail: bool,
    buffer: Vec<u8>,
}

#[derive(Clone, Copy, Default)]
struct Position {
    frame_count: u32,
    checksum: Checksum,
}

type CopyOut<'a> = dyn Fn(&[PageNumber], &mut [u8]) -> Result<()> + 'a;

/// One transaction's pages.
pub(crate) struct Commit<'a> {
    pub(crate) numbers: &'a [PageNumber],
    /// Fills the buffer with the content of some of the pages.
    pub(crate) copy_out: &'a CopyOut<'a>,
    pub(crate) page_size: usize,
    pub(crate) page_count: u32,
    pub(crate) synchronous: Synchronous,
}

impl LogWriter {
    /// If the log has commits, it must be copied before anything else is done with it.
    pub(crate) fn new(log: &RecoveredLog) -> Self {
        Self {
            header: log.header,
            end: Position { frame_count: log.pages.len() as u32, checksum: log.checksum },
            durable_length: 0,
            needs_rewrite: false,
            has_stale_tail: false,
            buffer: Vec::new(),
        }
    }

    /// Starts the log again. The database file must have all of it.
    pub(crate) fn reset(&mut self) {
        self.end = Position::default();
    }

    pub(crate) fn has_stale_tail(&self) -> bool {
        self.has_stale_tail
    }

    /// Whether every commit will survive a loss of power.
    pub(crate) fn is_durable(&self) -> bool {
        self.end.frame_count == 0 || self.durable_length == self.length()
    }

    /// Whether the file, in which recovery finds `found`, still has all the commits.
    pub(crate) fn is_prefix_of(&self, found: &RecoveredLog) -> bool {
        let count = self.end.frame_count as usize;
        count == 0 || (found.header == self.header && found.pages.len() >= count)
    }

    /// Whether it has commits of another writer's too.
    pub(crate) fn is_overtaken_in(&self, found: &RecoveredLog) -> bool {
        let own = if found.header == self.header { self.end.frame_count } else { 0 };
        found.pages.len() > own as usize && !self.has_stale_tail
    }

    fn length(&self) -> u64 {
        self.header.map_or(0, |header| FrameIndex(self.end.frame_count).offset(header.page_size))
    }

    /// Appends a commit. After an error the log ends where it did, though recovery may yet find it.
    pub(crate) fn append(
        &mut self,
        io: &dyn Io,
        file: &dyn File,
        commit: &Commit<'_>,
    ) -> Result<()> {
        let mut sync_commit = commit.synchronous == Synchronous::Full;
        let header = match self.header.filter(|_| self.end.frame_count > 0) {
            Some(header) => header,
            None => {
                sync_commit &= !(planted!(NoSyncAfterWalReset) && self.header.is_some());
                self.write_header(io, file, commit.page_size, commit.synchronous)?
            }
        };
        if self.has_stale_tail || (self.needs_rewrite && sync_commit) {
            self.make_durable(file)?;
        }
        self.has_stale_tail = true;
        let end = self.write_frames(file, header, commit)?;
        if sync_commit {
            self.sync(file)?;
            self.durable_length = FrameIndex(end.frame_count).offset(header.page_size);
        }
        (self.end, self.has_stale_tail) = (end, false);
        Ok(())
    }

    /// Disowns every frame in the file.
    pub(crate) fn write_header(
        &mut self,
        io: &dyn Io,
        file: &dyn File,
        page_size: usize,
        synchronous: Synchronous,
    ) -> Result<LogHeader> {
        let mut salts = [0; 8];
        io.fill_random(&mut salts);
        let header = *self.header.insert(LogHeader::after(self.header, page_size, salts));
        let (bytes, checksum) = header.encode();
        self.end = Position { frame_count: 0, checksum };
        self.durable_length = 0;
        file.write_at(&bytes, 0)?;
        if synchronous != Synchronous::Off {
            self.sync(file)?;
            self.durable_length = self.length();
        }
        (self.needs_rewrite, self.has_stale_tail) = (false, false);
        Ok(header)
    }

    fn write_frames(
        &mut self,
        file: &dyn File,
        header: LogHeader,
        commit: &Commit<'_>,
    ) -> Result<Position> {
        let mut end = self.end;
        for batch in commit.numbers.chunks(BATCH_BYTES / header.page_size) {
            let offset = FrameIndex(end.frame_count).offset(header.page_size);
            let frame_size = FRAME_HEADER_SIZE + header.page_size;
            if self.buffer.len() < batch.len() * frame_size {
                self.buffer.resize(batch.len() * frame_size, 0);
            }
            // The pages arrive at the buffer's end, and each moves forward into its frame.
            let frames = &mut self.buffer[..batch.len() * frame_size];
            let first_page = batch.len() * FRAME_HEADER_SIZE;
            (commit.copy_out)(batch, &mut frames[first_page..])?;
            for (position, &number) in batch.iter().enumerate() {
                let (from, to) = (first_page + position * header.page_size, position * frame_size);
                frames.copy_within(from..from + header.page_size, to + FRAME_HEADER_SIZE);
                let commits = commit.numbers.last() == Some(&number) || planted!(EveryFrameCommits);
                let frame =
                    FrameHeader { number, page_count: commits.then_some(commit.page_count) };
                header.seal_frame(frame, &mut frames[to..][..frame_size], &mut end.checksum);
                end.frame_count = end.frame_count.checked_add(1).ok_or(ErrorCode::Full)?;
            }
            file.write_at(frames, offset)?;
        }
        Ok(end)
    }

    /// Makes sure that a loss of power leaves exactly the commits that are in the log now.
    pub(crate) fn make_durable(&mut self, file: &dyn File) -> Result<()> {
        if self.end.frame_count == 0 || (self.is_durable() && !self.has_stale_tail) {
            return Ok(());
        }
        let length = self.length();
        if self.has_stale_tail {
            file.truncate(length)?;
        }
        if self.needs_rewrite {
            self.copy(file, file, self.durable_length)?;
        }
        self.sync(file)?;
        (self.durable_length, self.needs_rewrite, self.has_stale_tail) = (length, false, false);
        Ok(())
    }

    /// Writes the log's commits, and nothing past them, to the empty file `to`.
    pub(crate) fn copy_to(&mut self, from: &dyn File, to: &dyn File) -> Result<()> {
        self.copy(from, to, 0)?;
        Ok(to.sync()?)
    }

    /// Goes on in the file that [`LogWriter::copy_to`] made.
    pub(crate) fn adopt_copy(&mut self) {
        self.durable_length = self.length();
    }

    fn copy(&mut self, from: &dyn File, to: &dyn File, start: u64) -> Result<()> {
        let length = self.length();
        for offset in (start..length).step_by(BATCH_BYTES) {
            self.buffer.resize((length - offset).min(BATCH_BYTES as u64) as usize, 0);
            read_exactly(from, &mut self.buffer, offset)?;
            to.write_at(&self.buffer, offset)?;
        }
        Ok(())
    }

    fn sync(&mut self, file: &dyn File) -> Result<()> {
        let mut outcome = file.sync();
        if outcome.is_err() && planted!(FailedSyncBelieved) {
            outcome = file.sync();
        }
        self.needs_rewrite |= outcome.is_err();
        Ok(outcome?)
    }
}
