//! The bytes of a journal's headers and records.

use crate::Result;
use crate::io::File;
use crate::storage::header::is_page_size;
use crate::storage::page::{read_u32, write_u32};

pub(super) const MAGIC: [u8; 8] = [0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7];
/// The magic number and the count of records, which are written last.
pub(super) const VALIDATING_BYTES: usize = 12;
pub(super) const HEADER_SIZE: usize = 28;

/// The start of a run of records, padded to a sector.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct SegmentHeader {
    pub(super) record_count: u32,
    pub(super) nonce: u32,
    /// The size of the database before the transaction.
    pub(super) page_count: u32,
    pub(super) sector_size: u64,
    pub(super) page_size: usize,
}

impl SegmentHeader {
    pub(super) fn read(file: &dyn File, offset: u64) -> Result<Option<Self>> {
        let mut bytes = [0; HEADER_SIZE];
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

    pub(super) fn encode(&self) -> [u8; HEADER_SIZE] {
        let mut bytes = [0; HEADER_SIZE];
        bytes[..MAGIC.len()].copy_from_slice(&MAGIC);
        write_u32(&mut bytes, 8, self.record_count);
        write_u32(&mut bytes, 12, self.nonce);
        write_u32(&mut bytes, 16, self.page_count);
        write_u32(&mut bytes, 20, self.sector_size as u32);
        write_u32(&mut bytes, 24, self.page_size as u32);
        bytes
    }

    pub(super) fn is_sound(&self, file_length: u64) -> bool {
        is_page_size(self.page_size)
            && self.sector_size.is_power_of_two()
            && (32..=file_length.min(65536)).contains(&self.sector_size)
    }
}

/// The nonce plus every 200th byte, counted from the end.
pub(super) fn checksum(nonce: u32, page: &[u8]) -> u32 {
    let sampled = page.iter().rev().skip(199).step_by(200);
    sampled.fold(nonce, |sum, &byte| sum.wrapping_add(byte.into()))
}
