//! Reading the header of a version that this process didn't write.

use super::{Lease, Snapshot, Store};
use crate::storage::header::{self, Format, HEADER_SIZE, HeaderField};
use crate::storage::journal::HotJournal;
use crate::storage::page::{MAX_PAGE_SIZE, PageNumber, read_page};
use crate::storage::wal::LogEnd;
use crate::{Error, Result, planted};

impl Store {
    /// The header in the database file, as it is once the `journal` is played back. It is shorter
    /// than it should be if the file is.
    pub(super) fn read_header(&self, journal: Option<&HotJournal>) -> Result<Vec<u8>> {
        if let Some(journal) = journal {
            if journal.page_count == 0 {
                return Ok(Vec::new());
            }
            if let Some(page) = journal.original(PageNumber::SCHEMA_ROOT)? {
                return Ok(page[..HEADER_SIZE].to_vec());
            }
        }
        let mut header = vec![0; HEADER_SIZE];
        let length = self.database.read_at(&mut header, 0)?;
        header.truncate(length);
        Ok(header)
    }

    /// Finds out the snapshot's size and format, and whether it still has the last schema.
    #[inline]
    pub(super) fn examine(&self, snapshot: &mut Snapshot, lease: &Lease) -> Result<()> {
        if snapshot.is_examined { Ok(()) } else { self.examine_anew(snapshot, lease) }
    }

    fn examine_anew(&self, snapshot: &mut Snapshot, lease: &Lease) -> Result<()> {
        let found = self.describe(snapshot, lease);
        self.require_intact(lease)?;
        let (format, page_count, schema_cookie) = found?;
        let keeps_schema = (schema_cookie == snapshot.schema_cookie
            || planted!(ForeignSchemaChangeMissed))
            && format.encoding == snapshot.format.encoding
            && (page_count == 0) == (snapshot.page_count == 0);
        let attachment = snapshot.attachment.take().filter(|_| keeps_schema);
        let version = snapshot.version;
        *snapshot =
            Snapshot { version, page_count, format, attachment, schema_cookie, is_examined: true };
        let mut shared = self.shared();
        if shared.newest.version == version && !shared.newest.is_examined {
            shared.newest = snapshot.clone();
        }
        Ok(())
    }

    /// The header in the database file may be torn, if the log or the journal has a copy.
    fn describe(&self, snapshot: &Snapshot, lease: &Lease) -> Result<(Format, u32, u32)> {
        let shared = self.shared();
        let frame = shared.index.find(PageNumber::SCHEMA_ROOT, snapshot.version);
        let frame = frame.filter(|&frame| shared.index.is_after(frame, lease.floor));
        let (end, new_format) = (lease.end, shared.new_format);
        drop(shared);
        let header = match (frame, &lease.log) {
            (Some(frame), Some(log)) => {
                let offset = frame.page_offset(end.header.page_size);
                read_page(&*self.log_file(log)?, offset, HEADER_SIZE)?.to_vec()
            }
            _ => self.read_header(lease.journal.as_deref())?,
        };
        if header.is_empty() {
            return Ok((new_format, 0, 0));
        }
        let format = Format::parse(&header)?;
        let page_count =
            self.page_count(&header, format.page_size, &end, lease.journal.as_deref())?;
        Ok((format, page_count, HeaderField::SchemaCookie.get(&header)))
    }

    /// The size of the database, checked against what the files hold, since it bounds every later
    /// loop and allocation.
    fn page_count(
        &self,
        header: &[u8],
        page_size: usize,
        end: &LogEnd,
        journal: Option<&HotJournal>,
    ) -> Result<u32> {
        let log = Some(end).filter(|end| end.frame_count > 0);
        let sizes = [log.map(|end| end.header.page_size), journal.map(|it| it.page_size)];
        if sizes.into_iter().flatten().any(|size| size != page_size) {
            return Err(Error::corrupt("the log or journal beside it has another page size"));
        }
        let length = self.database.length()?;
        let in_file =
            journal.map_or(length, HotJournal::database_length).div_ceil(page_size as u64);
        let available = log.map_or(in_file, |end| end.page_count.into());
        let stated = header::stated_page_count(header).map_or(available, u64::from);
        let elsewhere = u64::from(end.frame_count) + journal.map_or(0, |it| it.held_pages() as u64);
        // The lock page, which may be the largest that there is, is never written.
        let plausible = (length + MAX_PAGE_SIZE as u64) / page_size as u64 + elsewhere;
        match u32::try_from(stated) {
            Ok(count) if stated <= available.min(plausible) => Ok(count),
            _ => Err(Error::corrupt(format!("the file is too short for its {stated} pages"))),
        }
    }
}
