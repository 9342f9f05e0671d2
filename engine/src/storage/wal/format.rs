//! The bytes of the log's header and frames.

use crate::io::Io;
use crate::storage::header::is_page_size;
use crate::storage::page::{PageNumber, read_u32, write_u32};
use crate::{Error, ErrorCode, Result};

pub(super) const LOG_HEADER_SIZE: usize = 32;
pub(super) const FRAME_HEADER_SIZE: usize = 24;

/// With the lowest bit set, checksums read their words as big-endian.
const MAGIC: u32 = 0x377f_0682;
pub(super) const FORMAT_VERSION: u32 = 3_007_000;

/// A frame's place in the log file, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FrameIndex(pub(super) u32);

impl FrameIndex {
    pub(super) fn offset(self, page_size: usize) -> u64 {
        LOG_HEADER_SIZE as u64 + u64::from(self.0) * (FRAME_HEADER_SIZE + page_size) as u64
    }

    pub(crate) fn is_just_before(self, other: Self) -> bool {
        self.0.checked_add(1) == Some(other.0)
    }

    /// Where the frame's copy of its page begins.
    pub(crate) fn page_offset(self, page_size: usize) -> u64 {
        self.offset(page_size) + FRAME_HEADER_SIZE as u64
    }
}

/// The running checksum of everything up to some point in the log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Checksum(pub(super) u32, pub(super) u32);

impl Checksum {
    pub(super) fn extended(self, bytes: &[u8], big_endian: bool) -> Self {
        if big_endian {
            self.extended_by(bytes, u32::from_be_bytes)
        } else {
            self.extended_by(bytes, u32::from_le_bytes)
        }
    }

    /// Each step waits for the last, but the sum is linear. So stretches are summed from zero, which
    /// the processor overlaps, and what came before a stretch is carried across it by a product.
    #[inline]
    fn extended_by(self, bytes: &[u8], word: impl Fn([u8; 4]) -> u32) -> Self {
        const STEPS: usize = 16;
        /// What a stretch of zeros makes of (1, 0) and of (0, 1): Fibonacci's 31st to 33rd numbers.
        const CARRY: [u32; 3] = [1_346_269, 2_178_309, 3_524_578];
        let stepped = |Self(mut first, mut second), bytes: &[u8]| {
            for &[a, b, c, d, e, f, g, h] in bytes.as_chunks::<8>().0 {
                first = first.wrapping_add(word([a, b, c, d])).wrapping_add(second);
                second = second.wrapping_add(word([e, f, g, h])).wrapping_add(first);
            }
            Self(first, second)
        };
        let (stretches, rest) = bytes.as_chunks::<{ 8 * STEPS }>();
        let sum = stretches.iter().fold(self, |Self(first, second), stretch| {
            let own = stepped(Self::default(), stretch);
            let carried = |at: usize| {
                first.wrapping_mul(CARRY[at]).wrapping_add(second.wrapping_mul(CARRY[at + 1]))
            };
            Self(own.0.wrapping_add(carried(0)), own.1.wrapping_add(carried(1)))
        });
        stepped(sum, rest)
    }

    fn read(bytes: &[u8]) -> Self {
        Self(read_u32(bytes, 0), read_u32(bytes, 4))
    }

    fn write(self, bytes: &mut [u8]) {
        write_u32(bytes, 0, self.0);
        write_u32(bytes, 4, self.1);
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct LogHeader {
    pub(crate) page_size: usize,
    pub(super) big_endian: bool,
    /// Every frame repeats them, and they change whenever the log starts again.
    pub(crate) salts: [u8; 8],
}

/// The end of a log's last commit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct LogEnd {
    pub(crate) header: LogHeader,
    /// With none, the rest says nothing about the file.
    pub(crate) frame_count: u32,
    /// The size of the database.
    pub(crate) page_count: u32,
    pub(super) checksum: Checksum,
    /// It lets SQLite notice that its cache is out of date.
    pub(super) commit_count: u32,
}

impl LogEnd {
    /// How many bytes of the file are commits.
    pub(crate) fn length(&self) -> u64 {
        match self.frame_count {
            0 => 0,
            count => FrameIndex(count).offset(self.header.page_size),
        }
    }

    /// Whether this is `earlier`, or a later end of the same log.
    pub(crate) fn continues(&self, earlier: &Self) -> bool {
        self.header.salts == earlier.header.salts && self.frame_count >= earlier.frame_count
    }

    /// An empty log, which disowns the frames of this one however poor the random numbers are.
    pub(crate) fn reset(&self, io: &dyn Io) -> Self {
        let mut salts = [0; 8];
        io.fill_random(&mut salts);
        if self.header.salts != [0; 8] {
            write_u32(&mut salts, 0, read_u32(&self.header.salts, 0).wrapping_add(1));
        }
        Self { header: LogHeader { salts, ..self.header }, frame_count: 0, ..*self }
    }
}

/// What a frame says about its page.
#[derive(Clone, Copy)]
pub(super) struct FrameHeader {
    pub(super) number: PageNumber,
    /// The size of the database, if this frame ends a commit.
    pub(super) page_count: Option<u32>,
}

impl LogHeader {
    /// `None` if the bytes are no header, as after a crash while it was being written.
    pub(super) fn parse(bytes: &[u8; LOG_HEADER_SIZE]) -> Result<Option<(Self, Checksum)>> {
        let (magic, page_size) = (read_u32(bytes, 0), read_u32(bytes, 8) as usize);
        let big_endian = magic & 1 == 1;
        let checksum = Checksum::default().extended(&bytes[..24], big_endian);
        if magic & !1 != MAGIC
            || !is_page_size(page_size)
            || checksum != Checksum::read(&bytes[24..])
        {
            return Ok(None);
        }
        if read_u32(bytes, 4) != FORMAT_VERSION {
            return Err(
                Error::from(ErrorCode::CannotOpen).with_cause("its log has an unknown format")
            );
        }
        let salts = std::array::from_fn(|index| bytes[16 + index]);
        Ok(Some((Self { page_size, big_endian, salts }, checksum)))
    }

    pub(super) fn encode(&self, reset_count: u32) -> ([u8; LOG_HEADER_SIZE], Checksum) {
        let mut bytes = [0; LOG_HEADER_SIZE];
        write_u32(&mut bytes, 0, MAGIC | u32::from(self.big_endian));
        write_u32(&mut bytes, 4, FORMAT_VERSION);
        write_u32(&mut bytes, 8, self.page_size as u32);
        write_u32(&mut bytes, 12, reset_count);
        bytes[16..24].copy_from_slice(&self.salts);
        let checksum = Checksum::default().extended(&bytes[..24], self.big_endian);
        checksum.write(&mut bytes[24..]);
        (bytes, checksum)
    }

    /// Fills in the header of a whole frame that follows `checksum`, and moves `checksum` past it.
    pub(super) fn seal_frame(
        &self,
        header: FrameHeader,
        frame: &mut [u8],
        checksum: &mut Checksum,
    ) {
        let (bytes, page) = frame.split_at_mut(FRAME_HEADER_SIZE);
        write_u32(bytes, 0, header.number.0);
        write_u32(bytes, 4, header.page_count.unwrap_or(0));
        bytes[8..16].copy_from_slice(&self.salts);
        *checksum = checksum.extended(&bytes[..8], self.big_endian).extended(page, self.big_endian);
        checksum.write(&mut bytes[16..]);
    }

    /// Whether a frame's header is of this log, whatever its checksum.
    pub(super) fn owns(&self, frame: &[u8]) -> bool {
        frame[8..16] == self.salts
    }

    /// Reads a whole frame, if it is the one that follows `checksum`, and moves `checksum` past it.
    pub(super) fn parse_frame(&self, frame: &[u8], checksum: &mut Checksum) -> Option<FrameHeader> {
        let (bytes, page) = frame.split_at(FRAME_HEADER_SIZE);
        let number = PageNumber::read_link(bytes, 0).filter(|_| self.owns(bytes))?;
        *checksum = checksum.extended(&bytes[..8], self.big_endian).extended(page, self.big_endian);
        let page_count = Some(read_u32(bytes, 4)).filter(|&count| count != 0);
        (*checksum == Checksum::read(&bytes[16..])).then_some(FrameHeader { number, page_count })
    }
}
