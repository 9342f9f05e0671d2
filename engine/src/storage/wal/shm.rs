//! The log's index as all processes share it: SQLite's `-shm` file, mapped into memory.
//!
//! ```text
//! end | end again | frames copied | 5 read marks | lock bytes | frames being copied | tables …
//! ```
//!
//! A commit is visible once it has written the log's new end. It writes the second copy first, and
//! a reader reads it last, so two copies that agree are whole. If they differ and nobody holds the
//! write lock, their writer has died, and the index is built again from the log.
//!
//! A reader shares the lock of a *read mark* that is no later than its snapshot. No checkpoint goes
//! past a mark that is locked, and the log is reset only while none is. Mark 0 is apart: its readers
//! use the database file alone, so they keep out checkpoints, but not a reset.
//!
//! Nothing here is durable. The first process to open the file empties it.

use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, fence};
use std::sync::{Arc, Mutex};

use super::format::{Checksum, FORMAT_VERSION, LogHeader};
use super::tables::{HEADER_WORDS, Table, locate};
use super::{LogEnd, RecoveredLog};
use crate::io::{File, Io, Lock, Region};
use crate::storage::header::is_page_size;
use crate::storage::lock::{LockTable, Slot};
use crate::storage::page::PageNumber;
use crate::storage::wait::{Attempt, Stop, hold};
use crate::{Error, Result};

/// The value of a read mark that stands for no snapshot.
pub(crate) const UNUSED_MARK: u32 = u32::MAX;

/// Places in the first region, in words.
const END_WORDS: usize = 12;
const COMMIT_COUNT: usize = 2;
const FRAME_COUNT: usize = 4;
const LOG_CHECKSUM: usize = 6;
const SALTS: usize = 8;
const COPIED: usize = 24;
const MARKS: usize = 25;
const BEING_COPIED: usize = 32;

type EndWords = [u32; END_WORDS];

pub(crate) struct SharedIndex {
    first: Arc<dyn Region>,
    /// All that are mapped, the first too. None if the index is this process's alone.
    regions: Mutex<Vec<Arc<dyn Region>>>,
    pub(crate) locks: Arc<LockTable>,
    pub(crate) file: Option<Arc<dyn File>>,
    /// Nobody else had the file open.
    pub(crate) was_unused: bool,
}

/// The header alone, as nobody else needs the tables.
struct PrivateRegion(Vec<AtomicU32>);

impl Region for PrivateRegion {
    fn words(&self) -> &[AtomicU32] {
        &self.0
    }
}

impl SharedIndex {
    /// For a process that keeps all others out of the database.
    pub(crate) fn private(io: Arc<dyn Io>) -> Self {
        let first = Arc::new(PrivateRegion((0..HEADER_WORDS).map(|_| AtomicU32::new(0)).collect()));
        let (regions, locks) = (Mutex::default(), LockTable::new(io, None));
        Self { first, regions, locks, file: None, was_unused: true }
    }

    /// Joins those who use the file, or empties it if there are none.
    pub(crate) fn join(io: Arc<dyn Io>, file: Arc<dyn File>) -> Attempt<Self> {
        // To try the lock instead of asking would miss an opener that dies before it has emptied it.
        let in_use = Slot::InUse.bytes();
        let was_unused = match file.lock_of_others(in_use.clone())? {
            Lock::Shared => false,
            Lock::Unlocked if file.try_lock(in_use.clone(), Lock::Exclusive)? => true,
            _ => return Err(Stop::Unsettled),
        };
        if was_unused {
            file.truncate(0)?;
        }
        if !file.try_lock(in_use, Lock::Shared)? {
            return Err(Stop::Unsettled);
        }
        let locks = LockTable::new(io, Some(file.clone()));
        let first: Arc<dyn Region> = match file.map(0, false)? {
            Some(first) => first.into(),
            None => {
                let _write = locks.try_exclusive(Slot::Write)?.ok_or(Stop::Unsettled)?;
                file.map(0, true)?.ok_or_else(cut_short)?.into()
            }
        };
        let regions = Mutex::new(vec![first.clone()]);
        Ok(Self { first, regions, locks, file: Some(file), was_unused })
    }

    #[inline]
    fn word(&self, place: usize) -> &AtomicU32 {
        &self.first.words()[place]
    }

    /// `None` while it is being written, if its writer has died, or if there has been none.
    #[inline]
    pub(crate) fn end(&self) -> Option<LogEnd> {
        let words = &self.first.words()[..2 * END_WORDS];
        let copy = |start: usize| std::array::from_fn(|it| words[start + it].load(SeqCst));
        decode(copy(0), copy(END_WORDS))
    }

    /// Whether no other end has been announced since this one.
    #[inline]
    pub(crate) fn still_ends_at(&self, end: &LogEnd) -> bool {
        let word = |place: usize| self.word(END_WORDS + place).load(SeqCst);
        (
            word(COMMIT_COUNT),
            word(FRAME_COUNT),
            Checksum(word(LOG_CHECKSUM), word(LOG_CHECKSUM + 1)),
        ) == (end.commit_count, end.frame_count, end.checksum)
    }

    /// The first half of writing the end. Until the second, [`Self::end`] gives none.
    pub(crate) fn announce(&self, end: &LogEnd) {
        self.write_copy(END_WORDS, end);
    }

    pub(crate) fn publish(&self, end: &LogEnd) {
        self.write_copy(0, end);
    }

    fn write_copy(&self, start: usize, end: &LogEnd) {
        fence(SeqCst);
        let words = self.first.words()[start..].iter().zip(encode(end));
        words.for_each(|(word, value)| word.store(value, Relaxed));
        fence(SeqCst);
    }

    /// Whether the log has been reset since it had this end.
    pub(crate) fn was_reset_since(&self, end: &LogEnd) -> bool {
        fence(SeqCst);
        let salts = [SALTS, SALTS + 1].map(|place| self.word(place).load(SeqCst).to_ne_bytes());
        salts.as_flattened() != end.header.salts
    }

    /// How many frames checkpoints have copied to the database file.
    #[inline]
    pub(crate) fn copied(&self) -> u32 {
        self.word(COPIED).load(SeqCst)
    }

    pub(crate) fn set_copied(&self, frame_count: u32) {
        self.word(COPIED).store(frame_count, SeqCst);
    }

    /// How many frames a checkpoint may have begun to copy.
    pub(crate) fn being_copied(&self) -> u32 {
        self.word(BEING_COPIED).load(SeqCst)
    }

    pub(crate) fn set_being_copied(&self, frame_count: u32) {
        self.word(BEING_COPIED).store(frame_count, SeqCst);
    }

    #[inline]
    pub(crate) fn mark(&self, number: usize) -> u32 {
        self.word(MARKS + number).load(SeqCst)
    }

    /// Needs the mark's exclusive lock.
    pub(crate) fn set_mark(&self, number: usize, frame_count: u32) {
        self.word(MARKS + number).store(frame_count, SeqCst);
    }

    /// Maps the tables of that many frames. Only the holder of the write lock may `grow` the file.
    pub(crate) fn map(&self, frame_count: u32, grow: bool) -> Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let (last, _) = locate(frame_count.saturating_sub(1));
        let next = hold(&self.regions).len();
        for index in next..=last {
            let region: Arc<dyn Region> = file.map(index, grow)?.ok_or_else(cut_short)?.into();
            let mut regions = hold(&self.regions);
            if regions.len() == index {
                regions.push(region.clone());
            }
        }
        Ok(())
    }

    /// The pages of some frames. `None` if they aren't mapped, or aren't all there.
    pub(crate) fn pages(&self, frames: Range<u32>) -> Option<Vec<PageNumber>> {
        let regions = hold(&self.regions);
        let page = |(region, place): (usize, usize)| {
            let number = Table::of(region, regions.get(region)?.words()).pages[place].load(Relaxed);
            (number != 0).then_some(PageNumber(number))
        };
        frames.map(locate).map(page).collect()
    }

    /// Enters the frames that are to follow `end`. Needs the write lock.
    pub(crate) fn enter(&self, end: &LogEnd, numbers: &[PageNumber]) -> Result<()> {
        let frames = end.frame_count..end.frame_count.saturating_add(numbers.len() as u32);
        self.map(frames.end, true)?;
        let regions = hold(&self.regions);
        for ((region, place), &number) in frames.map(locate).zip(numbers) {
            let Some(mapped) = regions.get(region) else { break };
            Table::of(region, mapped.words()).enter(place, number)?;
        }
        Ok(())
    }

    /// Fills the tables for a whole log. Needs the write lock.
    pub(crate) fn rebuild(&self, log: &RecoveredLog) -> Result<()> {
        self.map(log.end.frame_count, true)?;
        let mut rest = &log.pages[..];
        for (region, mapped) in hold(&self.regions).iter().enumerate() {
            let table = Table::of(region, mapped.words());
            let numbers;
            (numbers, rest) = rest.split_at(rest.len().min(table.pages.len()));
            table.rebuild(numbers)?;
        }
        Ok(())
    }
}

fn cut_short() -> Error {
    Error::corrupt("its log's index is cut short")
}

/// What [`SharedIndex::end`] gives, for a process that can't map the file.
pub(crate) fn read_end(file: &dyn File) -> Result<Option<LogEnd>> {
    let mut words = [[0; 4]; 2 * END_WORDS];
    file.read_at(words.as_flattened_mut(), 0)?;
    let copy = |start: usize| std::array::from_fn(|it| u32::from_ne_bytes(words[start + it]));
    Ok(decode(copy(0), copy(END_WORDS)))
}

/// The words are in the machine's byte order, and the salts as the log has them.
fn encode(end: &LogEnd) -> EndWords {
    let LogHeader { page_size, big_endian, salts } = end.header;
    let [size_first, size_second] = ((page_size | page_size >> 16) as u16).to_ne_bytes();
    let salt = |index: usize| u32::from_ne_bytes(salts.as_chunks().0[index]);
    let mut words = [
        FORMAT_VERSION,
        0,
        end.commit_count,
        u32::from_ne_bytes([1, big_endian.into(), size_first, size_second]),
        end.frame_count,
        end.page_count,
        end.checksum.0,
        end.checksum.1,
        salt(0),
        salt(1),
        0,
        0,
    ];
    Checksum(words[10], words[11]) = checksum(&words);
    words
}

#[inline]
fn decode(words: EndWords, again: EndWords) -> Option<LogEnd> {
    let [version, _, commit_count, flags, frame_count, page_count, first, second, ..] = words;
    let [is_set_up, big_endian, size @ ..] = flags.to_ne_bytes();
    let size = usize::from(u16::from_ne_bytes(size));
    let page_size = size & !1 | (size & 1) << 16;
    let is_whole = words == again && checksum(&words) == Checksum(words[10], words[11]);
    let is_sound = version == FORMAT_VERSION && (frame_count == 0 || is_page_size(page_size));
    let salts = std::array::from_fn(|it| words[SALTS + it / 4].to_ne_bytes()[it % 4]);
    let header = LogHeader { page_size, big_endian: big_endian != 0, salts };
    let checksum = Checksum(first, second);
    (is_whole && is_sound && is_set_up != 0).then_some(LogEnd {
        header,
        frame_count,
        page_count,
        checksum,
        commit_count,
    })
}

#[inline]
fn checksum(words: &EndWords) -> Checksum {
    Checksum::default().extended(words.map(u32::to_le_bytes)[..10].as_flattened(), false)
}
