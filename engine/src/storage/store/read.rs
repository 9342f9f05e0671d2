//! Reading pages: from the pool, the log or the database file. A connection that reads one page after
//! another of that file gets ever more of them with one call.

use super::{Lease, Snapshot, Store};
use crate::storage::page::{Page, PageNumber, Spares, read_exactly};
use crate::storage::wal::FrameIndex;
use crate::{Error, ErrorCode, Result, planted};

/// The most that is read with one call.
const MOST_BYTES_AHEAD: usize = 64 << 10;

/// What one connection has last read from the database file.
#[derive(Default)]
pub(in crate::storage) struct ReadAhead {
    /// The page after that.
    next: u32,
    page_count: usize,
    buffer: Vec<u8>,
}

impl ReadAhead {
    /// How many pages to read from `number` on. A scan passes over those that it has already.
    fn wanted(&mut self, number: PageNumber, most: usize) -> usize {
        let goes_on = number.0.wrapping_sub(self.next) < 3;
        self.page_count = if goes_on { (2 * self.page_count).min(most) } else { 0 }.max(1);
        self.page_count
    }
}

impl Store {
    /// Reads a page as a snapshot sees it.
    pub(in crate::storage) fn read(
        &self,
        number: PageNumber,
        (snapshot, lease): (&Snapshot, &Lease),
        spares: &mut Spares,
        ahead: &mut ReadAhead,
    ) -> Result<Page> {
        let page_size = snapshot.format.page_size;
        let (frame, following) = {
            let mut shared = self.shared();
            if let Some(page) = shared.pool.get(number, snapshot.version) {
                return Ok(page);
            }
            let frame_of = |number| {
                let frame = shared.index.find(number, snapshot.version);
                frame.filter(|&frame| shared.index.is_after(frame, lease.floor))
            };
            let (frame, mut following) = (frame_of(number), 0);
            if frame.is_none() && lease.journal.is_none() {
                let most = (MOST_BYTES_AHEAD / page_size).min(shared.pool.capacity() / 8);
                let later = (number.0..snapshot.page_count).map(|before| PageNumber(before + 1));
                following = (later.take(ahead.wanted(number, most) - 1))
                    .take_while(|&it| frame_of(it).is_none() && !shared.pool.contains(it))
                    .count();
                ahead.next = number.0.wrapping_add(1 + following as u32);
            }
            (frame, following)
        };
        let mut rest = &[][..];
        let page = match following {
            0 => self.read_from_files(number, frame, lease, page_size, spares),
            _ => self.read_run(number, 1 + following, page_size, &mut ahead.buffer).map(|run| {
                rest = &run[page_size..];
                spares.copy_of(&run[..page_size])
            }),
        };
        self.require_intact(lease)?;
        let page = page?;
        let mut shared = self.shared();
        let mut offer = |number, page: Page, spares: &mut Spares| {
            let since = shared.index.unchanged_since(number);
            if since <= snapshot.version || planted!(PoolServesStalePage) {
                spares.keep(shared.pool.put(number, page, since));
            }
        };
        offer(number, page.clone(), spares);
        for (before, bytes) in (number.0..).zip(rest.chunks_exact(page_size)) {
            offer(PageNumber(before + 1), spares.copy_of(bytes), spares);
        }
        Ok(page)
    }

    /// The page `first`, and as many of those after it as can be had.
    fn read_run<'b>(
        &self,
        first: PageNumber,
        count: usize,
        page_size: usize,
        buffer: &'b mut Vec<u8>,
    ) -> Result<&'b [u8]> {
        buffer.resize(buffer.len().max(count * page_size), 0);
        let offset = first.offset(page_size);
        match self.database.read_at(&mut buffer[..count * page_size], offset) {
            Ok(length) if length >= page_size => Ok(&buffer[..length]),
            // A bad sector further on must not keep this page from being read.
            _ => read_exactly(&*self.database, &mut buffer[..page_size], offset)
                .map(|()| &buffer[..page_size]),
        }
    }

    fn read_from_files(
        &self,
        number: PageNumber,
        frame: Option<FrameIndex>,
        lease: &Lease,
        page_size: usize,
        spares: &mut Spares,
    ) -> Result<Page> {
        if let (Some(frame), Some(log)) = (frame, &lease.log) {
            return spares.read(&*self.log_file(log)?, frame.page_offset(page_size), page_size);
        }
        match lease.journal.as_ref().map(|it| it.original(number)).transpose()?.flatten() {
            Some(page) => Ok(page),
            None => spares.read(&*self.database, number.offset(page_size), page_size),
        }
    }

    /// Fails if the files may no longer hold the lease's snapshot.
    pub(super) fn require_intact(&self, lease: &Lease) -> Result<()> {
        if lease.is_broken {
            let cause = "a failed commit is yet to be undone: end the open statements";
            return Err(Error::from(ErrorCode::Io).with_cause(cause));
        }
        if lease.is_unguarded { self.require_no_late_writer() } else { Ok(()) }
    }
}
