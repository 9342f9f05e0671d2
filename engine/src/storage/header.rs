//! The database header: the first hundred bytes of page 1.
//!
//! # The seal
//!
//! In WAL mode SQLite changes a row without leaving a trace in the header. But the format lets the
//! header's page count be 0, for "see the file's length", and SQLite fills such a count in at the
//! start of every write transaction. So a count of 0 is a *seal*: the engine's commits keep it, and
//! any of SQLite's breaks it, in the same commit. A sealed header keeps the true count in the field
//! that would say whether the count is valid, so that a file that was cut short is still noticed.

use super::lock::LOCK_BYTES;
use super::page::{MAX_PAGE_SIZE, PageNumber, read_u16, read_u32, write_u16, write_u32};
use crate::value::TextEncoding;
use crate::{Error, ErrorCode, Result};

pub(super) const HEADER_SIZE: usize = 100;

const MAGIC: &[u8; 16] = b"SQLite format 3\0";
const PAGE_SIZE: usize = 16;
const WRITE_VERSION: usize = 18;
const READ_VERSION: usize = 19;
const RESERVED_BYTES: usize = 20;
const PAYLOAD_FRACTIONS: std::ops::Range<usize> = 21..24;
const FIXED_FRACTIONS: [u8; 3] = [64, 32, 32];
const WAL_VERSION: u8 = 2;
const NEWEST_SCHEMA_FORMAT: u32 = 4;
const MIN_USABLE_SIZE: usize = 480;
/// The version of SQLite whose behaviour the engine follows.
const LIBRARY_VERSION: u32 = 3_055_000;

/// A 32-bit field of the database header, by its offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HeaderField {
    ChangeCounter = 24,
    PageCount = 28,
    FirstFreeTrunk = 32,
    FreePageCount = 36,
    SchemaCookie = 40,
    /// Zero until the first table is created, and until then the text's encoding may be chosen.
    SchemaFormat = 44,
    DefaultCacheSize = 48,
    /// Nonzero in an auto-vacuum file.
    LargestRootPage = 52,
    TextEncoding = 56,
    UserVersion = 60,
    IncrementalVacuum = 64,
    ApplicationId = 68,
    /// The change counter at which the page count was last known to be right.
    ValidFor = 92,
    LibraryVersion = 96,
}

impl HeaderField {
    pub(super) fn get(self, header: &[u8]) -> u32 {
        read_u32(header, self as usize)
    }

    pub(super) fn set(self, header: &mut [u8], value: u32) {
        write_u32(header, self as usize, value);
    }
}

/// When a file gives its free pages back, numbered as by `PRAGMA auto_vacuum`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AutoVacuum {
    None,
    /// At each commit.
    Full,
    /// On request.
    Incremental,
}

impl AutoVacuum {
    pub(super) fn of(header: &[u8]) -> Self {
        match [HeaderField::LargestRootPage, HeaderField::IncrementalVacuum]
            .map(|it| it.get(header))
        {
            [0, _] => Self::None,
            [_, 0] => Self::Full,
            _ => Self::Incremental,
        }
    }
}

/// What the header says about how to read the rest of the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Format {
    pub(super) page_size: usize,
    /// The page size, less the bytes that each page reserves at its end.
    pub(super) usable_size: usize,
    pub(super) encoding: TextEncoding,
    /// There has been a table, so the encoding can't be chosen any more.
    pub(super) has_schema: bool,
    pub(super) wal_mode: bool,
    pub(super) auto_vacuum: AutoVacuum,
    /// The kind of database that this is, if it is one that can only be read.
    pub(super) unwritable_kind: Option<&'static str>,
}

pub(super) fn is_page_size(size: usize) -> bool {
    size.is_power_of_two() && (512..=MAX_PAGE_SIZE).contains(&size)
}

fn not_a_database(cause: &str) -> Error {
    Error::from(ErrorCode::NotADatabase).with_cause(cause)
}

/// Refuses a write to a kind of database.
pub(super) fn unwritable(kind: &str) -> Error {
    Error::new(ErrorCode::ReadOnly, format!("not supported: writing to {kind}"))
}

impl Format {
    /// The format of a database that is yet to be written.
    pub(super) fn new(page_size: usize) -> Self {
        Self {
            page_size,
            usable_size: page_size,
            encoding: TextEncoding::Utf8,
            has_schema: false,
            wal_mode: true,
            auto_vacuum: AutoVacuum::None,
            unwritable_kind: None,
        }
    }

    pub(super) fn parse(header: &[u8]) -> Result<Self> {
        if !header.starts_with(MAGIC) {
            return Err(not_a_database("it doesn't begin with SQLite's signature"));
        }
        if header.len() < HEADER_SIZE {
            return Err(not_a_database("its header is cut short"));
        }
        if header[READ_VERSION] > WAL_VERSION || header[PAYLOAD_FRACTIONS] != FIXED_FRACTIONS {
            return Err(not_a_database("its header names an unknown format"));
        }
        let page_size = match read_u16(header, PAGE_SIZE) {
            1 => MAX_PAGE_SIZE,
            size => size,
        };
        let usable_size = page_size.saturating_sub(header[RESERVED_BYTES].into());
        if !is_page_size(page_size) || usable_size < MIN_USABLE_SIZE {
            return Err(not_a_database("its page size is impossible"));
        }
        let schema_format = HeaderField::SchemaFormat.get(header);
        if schema_format > NEWEST_SCHEMA_FORMAT {
            return Err(Error::sql("unsupported file format"));
        }
        let encoding = TextEncoding::numbered(HeaderField::TextEncoding.get(header));
        let auto_vacuum = AutoVacuum::of(header);
        let unwritable_kinds = [
            (header[WRITE_VERSION] > WAL_VERSION, "a database of a newer format"),
            ((1..NEWEST_SCHEMA_FORMAT).contains(&schema_format), "a database of a legacy format"),
        ];
        let unwritable_kind = unwritable_kinds.iter().find(|kind| kind.0).map(|kind| kind.1);
        let wal_mode = is_in_wal_mode(header);
        let has_schema = schema_format != 0;
        Ok(Self {
            page_size,
            usable_size,
            encoding,
            has_schema,
            wal_mode,
            auto_vacuum,
            unwritable_kind,
        })
    }

    /// Writes the header of an empty database on a zeroed page.
    pub(super) fn write_new_header(&self, header: &mut [u8]) {
        header[..MAGIC.len()].copy_from_slice(MAGIC);
        write_u16(header, PAGE_SIZE, self.page_size | self.page_size >> 16);
        header[RESERVED_BYTES] = (self.page_size - self.usable_size) as u8;
        header[PAYLOAD_FRACTIONS].copy_from_slice(&FIXED_FRACTIONS);
        set_wal_mode(header, self.wal_mode);
        HeaderField::LargestRootPage.set(header, self.has_pointer_maps().into());
        let is_incremental = self.auto_vacuum == AutoVacuum::Incremental;
        HeaderField::IncrementalVacuum.set(header, is_incremental.into());
        if self.encoding != TextEncoding::Utf8 {
            HeaderField::TextEncoding.set(header, self.encoding as u32);
        }
        stamp(header, 1);
    }

    /// The same with pages of another size, or of the next that has room for the reserved bytes.
    pub(super) fn with_page_size(self, size: usize) -> Self {
        let reserved = self.page_size - self.usable_size;
        let page_size = if size - reserved < MIN_USABLE_SIZE { 2 * size } else { size };
        Self { page_size, usable_size: page_size - reserved, ..self }
    }

    #[inline]
    pub(super) fn has_pointer_maps(&self) -> bool {
        self.auto_vacuum != AutoVacuum::None
    }

    /// The page that holds the locked bytes, and therefore never any data.
    #[inline]
    pub(super) fn lock_page(&self) -> PageNumber {
        PageNumber((LOCK_BYTES.start >> self.page_size.trailing_zeros()) as u32 + 1)
    }
}

/// The header's page count, unless an old version of SQLite has left it out of date.
pub(super) fn stated_page_count(header: &[u8]) -> Option<u32> {
    if is_sealed(header) {
        return Some(HeaderField::ValidFor.get(header)).filter(|&count| count != 0);
    }
    let current = HeaderField::ChangeCounter.get(header) == HeaderField::ValidFor.get(header);
    Some(HeaderField::PageCount.get(header)).filter(|&count| current && count != 0)
}

/// Versions of SQLite that kept no page count wrote no version number either.
pub(super) fn is_sealed(header: &[u8]) -> bool {
    HeaderField::PageCount.get(header) == 0 && HeaderField::LibraryVersion.get(header) != 0
}

/// The commit's [`stamp`] does the rest.
pub(super) fn set_sealed(header: &mut [u8], sealed: bool) {
    HeaderField::PageCount.set(header, (!sealed).into());
    HeaderField::LibraryVersion.set(header, LIBRARY_VERSION);
}

pub(super) fn is_in_wal_mode(header: &[u8]) -> bool {
    header.starts_with(MAGIC) && header.get(READ_VERSION) == Some(&WAL_VERSION)
}

pub(super) fn set_wal_mode(header: &mut [u8], wal_mode: bool) {
    header[WRITE_VERSION..=READ_VERSION].fill(if wal_mode { WAL_VERSION } else { 1 });
}

/// Brings the header up to date for a commit.
pub(super) fn stamp(header: &mut [u8], page_count: u32) {
    let counter = HeaderField::ChangeCounter.get(header).wrapping_add(1);
    HeaderField::ChangeCounter.set(header, counter);
    if is_sealed(header) {
        HeaderField::ValidFor.set(header, page_count);
    } else {
        HeaderField::ValidFor.set(header, counter);
        HeaderField::PageCount.set(header, page_count);
    }
    HeaderField::LibraryVersion.set(header, LIBRARY_VERSION);
    if HeaderField::SchemaFormat.get(header) != 0 && HeaderField::TextEncoding.get(header) == 0 {
        HeaderField::TextEncoding.set(header, TextEncoding::Utf8 as u32);
    }
}

/// Makes the header of a copy differ from that of the database which it replaces, so that whoever
/// has the old one's pages or schema notices.
pub(super) fn supersede(header: &mut [u8], old: &[u8]) {
    let has_valid_count = !is_sealed(header) && stated_page_count(header).is_some();
    for field in [HeaderField::ChangeCounter, HeaderField::SchemaCookie] {
        field.set(header, field.get(old).wrapping_add(1));
    }
    if !is_sealed(header) {
        let counter = HeaderField::ChangeCounter.get(header);
        HeaderField::ValidFor.set(header, if has_valid_count { counter } else { !counter });
    }
}
