//! A journal whose transaction never finished.
//!
//! It holds the original content of every page that the transaction changed. Whoever finds it puts
//! those pages back in the database, or reads them from the journal if it may not write.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::format::{SegmentHeader, checksum};
use super::super_journal;
use crate::Result;
use crate::io::{File, Io};
use crate::storage::header::Format;
use crate::storage::page::{Page, PageNumber, read_page, read_u32};

pub(crate) struct HotJournal {
    file: Box<dyn File>,
    first: SegmentHeader,
    pub(crate) page_size: usize,
    /// The size of the database before the transaction.
    pub(crate) page_count: u32,
    pub(super) super_journal: Option<PathBuf>,
    offsets: BTreeMap<PageNumber, u64>,
}

impl HotJournal {
    /// Whether the file begins as a journal does that is in force.
    pub(crate) fn has_magic(file: &dyn File) -> Result<bool> {
        Ok(SegmentHeader::read(file, 0)?.is_some())
    }

    /// Finds the original pages in `file`, unless it is no journal or its transaction has committed.
    pub(crate) fn scan(io: &dyn Io, file: Box<dyn File>) -> Result<Option<Self>> {
        let length = file.length()?;
        let first = SegmentHeader::read(&*file, 0)?.filter(|header| header.is_sound(length));
        let Some(first @ SegmentHeader { page_size, page_count, sector_size, .. }) = first else {
            return Ok(None);
        };
        let super_journal = super_journal::named_by(&*file, length)?;
        if let Some(path) = &super_journal
            && super_journal::is_gone(io, path)?
        {
            return Ok(None);
        }
        let mut journal =
            Self { file, first, page_size, page_count, super_journal, offsets: BTreeMap::new() };
        let mut offset = 0;
        while let Some(header) = SegmentHeader::read(&*journal.file, offset)? {
            let Some(end) = journal.scan_segment(&header, offset + sector_size)? else { break };
            offset = end.next_multiple_of(sector_size);
        }
        Ok(Some(journal))
    }

    /// Returns where the segment ends, or `None` if the journal ends inside it.
    fn scan_segment(&mut self, header: &SegmentHeader, mut offset: u64) -> Result<Option<u64>> {
        let lock_page = Format::new(self.page_size).lock_page();
        let mut record = vec![0; 4 + self.page_size + 4];
        for _ in 0..header.record_count {
            if self.file.read_at(&mut record, offset)? < record.len() {
                return Ok(None);
            }
            let number = PageNumber::read_link(&record, 0).filter(|&number| number != lock_page);
            let Some(number) = number else { return Ok(None) };
            if number.0 <= self.page_count {
                let (page, stored) = record[4..].split_at(self.page_size);
                if checksum(header.nonce, page) != read_u32(stored, 0) {
                    return Ok(None);
                }
                self.offsets.insert(number, offset + 4);
            }
            offset += record.len() as u64;
        }
        Ok(Some(offset))
    }

    pub(crate) fn held_pages(&self) -> usize {
        self.offsets.len()
    }

    /// The page as it was before the transaction, if the transaction changed it.
    pub(crate) fn original(&self, number: PageNumber) -> Result<Option<Page>> {
        let offset = self.offsets.get(&number);
        offset.map(|&offset| read_page(&*self.file, offset, self.page_size)).transpose()
    }

    /// The length of the database file before the transaction.
    pub(crate) fn database_length(&self) -> u64 {
        u64::from(self.page_count) * self.page_size as u64
    }

    /// Whether the file still has its name, and is still this transaction's.
    pub(crate) fn is_in_force(&self) -> Result<bool> {
        Ok(!self.file.has_moved()? && SegmentHeader::read(&*self.file, 0)? == Some(self.first))
    }

    /// Forgets the pages that the database still has as they were.
    ///
    /// If that is all of them, another writer is free to overwrite the journal.
    pub(crate) fn forget_unchanged(&mut self, database: &dyn File) -> Result<()> {
        let [mut original, mut present] = [(); 2].map(|()| vec![0; self.page_size]);
        for (number, offset) in std::mem::take(&mut self.offsets) {
            let is_whole = self.file.read_at(&mut original, offset)? == self.page_size;
            let length = database.read_at(&mut present, number.offset(self.page_size))?;
            if is_whole && original != present[..length] {
                self.offsets.insert(number, offset);
            }
        }
        Ok(())
    }

    /// Durably undoes the transaction, and gives the file back. The journal must be durable.
    pub(crate) fn play_back(self, database: &dyn File) -> Result<Box<dyn File>> {
        for (number, &offset) in &self.offsets {
            let page = read_page(&*self.file, offset, self.page_size)?;
            database.write_at(&page, number.offset(self.page_size))?;
        }
        database.truncate(self.database_length())?;
        database.sync()?;
        Ok(self.file)
    }
}
