//! A journal whose transaction never finished.
//!
//! It holds the original content of every page that the transaction changed. Whoever finds it puts
//! those pages back in the database, or reads them from the journal if it may not write.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::format::{MAGIC, SegmentHeader, checksum};
use crate::Result;
use crate::io::{Access, File, Io};
use crate::storage::files::cannot_open;
use crate::storage::header::Format;
use crate::storage::page::{Page, PageNumber, read_page, read_u32};

const LONGEST_NAME: u64 = 4096;

pub(crate) struct HotJournal {
    file: Box<dyn File>,
    first: SegmentHeader,
    pub(crate) page_size: usize,
    /// The size of the database before the transaction.
    pub(crate) page_count: u32,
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
        if committed_by_super_journal(io, &*file, length)? {
            return Ok(None);
        }
        let mut journal = Self { file, first, page_size, page_count, offsets: BTreeMap::new() };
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

/// A transaction over several databases ends each journal with the name of one more file, and
/// commits by removing that file.
fn committed_by_super_journal(io: &dyn Io, file: &dyn File, length: u64) -> Result<bool> {
    let mut trailer = [0; 16];
    let name_end = length - trailer.len() as u64;
    file.read_at(&mut trailer, name_end)?;
    let name_length = u64::from(read_u32(&trailer, 0));
    if !trailer.ends_with(&MAGIC) || !(1..=name_end.min(LONGEST_NAME)).contains(&name_length) {
        return Ok(false);
    }
    let mut name = vec![0; name_length as usize];
    file.read_at(&mut name, name_end - name_length)?;
    // The sum is over C's `char`, which is signed on some machines.
    let unsigned: u32 = name.iter().map(|&byte| u32::from(byte)).sum();
    let signed: i32 = name.iter().map(|&byte| i32::from(byte as i8)).sum();
    if ![unsigned, signed as u32].contains(&read_u32(&trailer, 4)) {
        return Ok(false);
    }
    let name = name.split(|&byte| byte == 0).next().filter(|name| !name.is_empty());
    let Some(path) = name.map(|name| Path::new(OsStr::from_bytes(name))) else { return Ok(false) };
    // SQLite takes an empty file for a missing one, and must decide alike for the other databases.
    match io.open(path, Access::Read) {
        Ok(file) => Ok(file.length()? == 0),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(true),
        Err(error) => Err(cannot_open(path, error)),
    }
}
