//! Writing a journal, and putting it out of force.

use std::path::Path;

use super::format::{HEADER_SIZE, MAGIC, SegmentHeader, VALIDATING_BYTES, checksum};
use super::{HotJournal, super_journal};
use crate::io::{Access, File, Io};
use crate::storage::files::{length_of, open, replace_with_copy};
use crate::storage::header::{self, Format};
use crate::storage::page::{BATCH_BYTES, Page, PageNumber};
use crate::storage::{JournalMode, Synchronous};
use crate::{Error, Result, planted};

const SECTOR_SIZE: usize = 512;

/// The journal of one commit, or of one that is being undone.
pub(crate) struct JournalWriter<'a> {
    io: &'a dyn Io,
    path: &'a Path,
    file: Box<dyn File>,
    synchronous: Synchronous,
    /// Of a commit that other databases take part in.
    super_journal: Option<&'a Path>,
}

impl<'a> JournalWriter<'a> {
    /// Opens the file, such that no crash can bring back a journal that it held before.
    /// `is_retired` tells that the last transaction's is known to be durably out of force.
    pub(crate) fn open(
        io: &'a dyn Io,
        path: &'a Path,
        synchronous: Synchronous,
        is_retired: bool,
    ) -> Result<Self> {
        let is_new = length_of(io, path)?.is_none();
        let journal = Self {
            io,
            path,
            file: open(io, path, Access::Create)?,
            synchronous,
            super_journal: None,
        };
        if !is_new && (!is_retired || HotJournal::has_magic(&*journal.file)?) {
            journal.retire()?;
            // It may end with the name of a super-journal, which would speak for this commit too.
            journal.file.truncate(0)?;
        }
        Ok(journal)
    }

    pub(crate) fn naming(self, super_journal: Option<&'a Path>) -> Self {
        Self { super_journal, ..self }
    }

    fn sync(&self) -> Result<()> {
        if self.synchronous == Synchronous::Off { Ok(()) } else { Ok(self.file.sync()?) }
    }

    /// Saves the pages of a database that has `page_count`, and makes the journal hot.
    pub(crate) fn save(
        &self,
        (page_size, page_count): (usize, u32),
        numbers: &[PageNumber],
        mut original: impl FnMut(PageNumber) -> Result<Page>,
    ) -> Result<()> {
        let mut nonce = [0; 4];
        self.io.fill_random(&mut nonce);
        let (nonce, record_count) = (u32::from_le_bytes(nonce), numbers.len() as u32);
        let sector_size = SECTOR_SIZE as u64;
        let header =
            SegmentHeader { record_count, nonce, page_count, sector_size, page_size }.encode();
        let (mut batch, mut offset) = (vec![0; SECTOR_SIZE], 0);
        batch[VALIDATING_BYTES..HEADER_SIZE].copy_from_slice(&header[VALIDATING_BYTES..]);
        for &number in numbers {
            if batch.len() >= BATCH_BYTES {
                self.file.write_at(&batch, offset as u64)?;
                offset += batch.len();
                batch.clear();
            }
            let page = original(number)?;
            batch.extend_from_slice(&number.0.to_be_bytes());
            batch.extend_from_slice(&page);
            batch.extend_from_slice(&checksum(nonce, &page).to_be_bytes());
        }
        // An older journal in the same file may have had a segment where the next would begin.
        let end = (offset + batch.len()).next_multiple_of(SECTOR_SIZE) + MAGIC.len();
        batch.resize(end - offset, 0);
        if let Some(path) = self.super_journal {
            batch.append(&mut super_journal::trailer(path, Format::new(page_size).lock_page()));
            self.file.truncate((offset + batch.len()) as u64)?;
        }
        self.file.write_at(&batch, offset as u64)?;
        // Beside an empty database any journal is disregarded, a torn one too.
        if page_count > 0 && !planted!(JournalSyncedLate) {
            self.sync()?;
        }
        self.file.write_at(&header[..VALIDATING_BYTES], 0)?;
        if !planted!(JournalSyncedLate) {
            self.sync()?;
        }
        if self.synchronous != Synchronous::Off {
            self.io.sync_directory(self.path)?;
        }
        Ok(())
    }

    /// Durably puts the journal out of force. Removing the file would do so too, but could not be
    /// taken back if the sync then failed.
    pub(crate) fn retire(&self) -> Result<()> {
        match self.super_journal {
            // SQLite would write its next journal over this one, and leave the name at its end.
            Some(_) => self.file.truncate(0)?,
            None => self.file.write_at(&[0; MAGIC.len()], 0)?,
        }
        self.sync()
    }

    /// Makes it hot again, after [`Self::retire`] has failed.
    pub(crate) fn reinstate(&self) -> Result<()> {
        self.file.write_at(&MAGIC, 0)?;
        self.sync()
    }

    /// Does the job of [`Self::retire`] for a database that is then in WAL mode. If this process
    /// died before its sync, no writer of a log would sync the journal, and power loss could make
    /// it hot again under their commits. Each of them does sync the directory.
    pub(crate) fn remove(&self) -> Result<()> {
        self.io.remove(self.path)?;
        if self.synchronous != Synchronous::Off {
            self.io.sync_directory(self.path)?;
        }
        Ok(())
    }

    /// Makes it hot again, after [`Self::remove`] has failed.
    pub(crate) fn put_back(&mut self) -> Result<()> {
        replace_with_copy(self.io, self.path, &*self.file, self.file.length()?)?;
        self.io.sync_directory(self.path)?;
        self.file = open(self.io, self.path, Access::Write)?;
        Ok(())
    }

    /// Undoes the commit whose durable journal this is.
    pub(crate) fn roll_back(self, database: &dyn File, mode: JournalMode) -> Result<()> {
        let hot = HotJournal::scan(self.io, self.file)?;
        let hot = hot.ok_or_else(|| Error::corrupt("its journal has been overwritten"))?;
        Self::play_back(self.io, self.path, hot, database, mode)
    }

    /// Undoes a commit, whose journal must be durable and open for writing.
    pub(crate) fn play_back(
        io: &dyn Io,
        path: &Path,
        mut hot: HotJournal,
        database: &dyn File,
        mode: JournalMode,
    ) -> Result<()> {
        let named = hot.super_journal.take();
        let (file, super_journal) = (hot.play_back(database)?, named.as_deref());
        let journal =
            JournalWriter { io, path, file, synchronous: Synchronous::Full, super_journal };
        let mut header = [0; header::HEADER_SIZE];
        database.read_at(&mut header, 0)?;
        if header::is_in_wal_mode(&header) {
            return journal.remove();
        }
        journal.retire()?;
        journal.clear_away(mode);
        super_journal.inspect(|named| super_journal::release(io, named, path));
        Ok(())
    }

    /// Leaves of a retired journal what the mode asks for. One that stays does no harm.
    pub(crate) fn clear_away(self, mode: JournalMode) {
        let outcome = match mode {
            JournalMode::Delete => self.io.remove(self.path),
            JournalMode::Persist if self.super_journal.is_none() => Ok(()),
            JournalMode::Truncate | JournalMode::Persist => self.file.truncate(0),
        };
        if let Err(error) = outcome {
            log::warn!("{} is left behind: {error}", self.path.display());
        }
    }
}
