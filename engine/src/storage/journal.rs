//! A rollback journal that SQLite left behind. This engine writes none.
//!
//! A journal is *hot* if its transaction never finished. It then holds the original content of
//! every page that the transaction changed. Readers take those pages from the journal, and the
//! first write puts them back in the database.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::files::{cannot_open, open_if_present};
use super::header::{Format, is_page_size};
use super::page::{Page, PageNumber, read_page, read_u32};
use crate::Result;
use crate::io::{Access, File, Io};

const MAGIC: [u8; 8] = [0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7];
const LONGEST_NAME: u64 = 4096;

/// The start of a run of records, padded to a sector.
struct SegmentHeader {
    record_count: u32,
    nonce: u32,
    page_count: u32,
    sector_size: u64,
    page_size: usize,
}

impl SegmentHeader {
    fn read(file: &dyn File, offset: u64) -> Result<Option<Self>> {
        let mut bytes = [0; 28];
        if file.read_at(&mut bytes, offset)? < bytes.len() || !bytes.starts_with(&MAGIC) {
            return Ok(None);
        }
        Ok(Some(Self {
            record_count: read_u32(&bytes, 8),
            nonce: read_u32(&bytes, 12),
            page_count: read_u32(&bytes, 16),
            sector_size: read_u32(&bytes, 20).into(),
            page_size: read_u32(&bytes, 24) as usize,
        }))
    }

    fn is_sound(&self, file_length: u64) -> bool {
        is_page_size(self.page_size)
            && self.sector_size.is_power_of_two()
            && (32..=file_length.min(65536)).contains(&self.sector_size)
    }
}

pub(super) struct HotJournal {
    file: Box<dyn File>,
    pub(super) page_size: usize,
    /// The size of the database before the transaction.
    pub(super) page_count: u32,
    offsets: BTreeMap<PageNumber, u64>,
}

impl HotJournal {
    /// Finds the original pages in `file`, if it is hot.
    pub(super) fn scan(io: &dyn Io, file: Box<dyn File>) -> Result<Option<Self>> {
        let length = file.length()?;
        let first = SegmentHeader::read(&*file, 0)?.filter(|header| header.is_sound(length));
        let Some(SegmentHeader { page_size, page_count, sector_size, .. }) = first else {
            return Ok(None);
        };
        if committed_by_super_journal(io, &*file, length)? {
            return Ok(None);
        }
        let mut journal = Self { file, page_size, page_count, offsets: BTreeMap::new() };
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

    pub(super) fn held_pages(&self) -> usize {
        self.offsets.len()
    }

    /// The page as it was before the transaction, if the transaction changed it.
    pub(super) fn original(&self, number: PageNumber) -> Result<Option<Page>> {
        let offset = self.offsets.get(&number);
        offset.map(|&offset| read_page(&*self.file, offset, self.page_size)).transpose()
    }

    /// Durably undoes the transaction. It may be repeated.
    pub(super) fn play_back(&self, database: &dyn File) -> Result<()> {
        self.file.sync()?;
        for (number, &offset) in &self.offsets {
            let page = read_page(&*self.file, offset, self.page_size)?;
            database.write_at(&page, number.offset(self.page_size))?;
        }
        database.truncate(u64::from(self.page_count) * self.page_size as u64)?;
        Ok(database.sync()?)
    }
}

/// Removes a journal, if there is one. A removal can be undone by power loss, so the journal is
/// first made harmless.
pub(super) fn retire(io: &dyn Io, path: &Path) -> Result<()> {
    let Some(file) = open_if_present(io, path, Access::Write)? else { return Ok(()) };
    file.write_at(&[0; MAGIC.len()], 0)?;
    file.sync()?;
    Ok(io.remove(path)?)
}

/// The nonce plus every 200th byte, counted from the end.
fn checksum(nonce: u32, page: &[u8]) -> u32 {
    let sampled = page.iter().rev().skip(199).step_by(200);
    sampled.fold(nonce, |sum, &byte| sum.wrapping_add(byte.into()))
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
