//! Opening a database: locking it, and working out its last committed state without writing.

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::{LogState, Shared, Snapshot, Store};
use crate::io::{Access, File, Io, MemoryIo};
use crate::storage::Settings;
use crate::storage::files::{Paths, cannot_open, open_database, open_if_present};
use crate::storage::header::{self, Format, HEADER_SIZE};
use crate::storage::journal::HotJournal;
use crate::storage::lock::{self, Backoff};
use crate::storage::page::{MAX_PAGE_SIZE, PageNumber, read_page};
use crate::storage::pool::Pool;
use crate::storage::wal::{self, LogIndex, LogWriter, RecoveredLog, Version};
use crate::{Error, ErrorCode, Result};

const DEFAULT_PAGE_SIZE: usize = 4096;

/// A read-only store keeps SQLite's WAL writers out by a lock in the `-shm` file. It creates no
/// file, so if there is none yet it has to watch for one.
pub(super) struct LateWriterWatch {
    locked_shm: OnceLock<Box<dyn File>>,
    log_at_open: RecoveredLog,
}

/// What was found on disk.
#[derive(Default)]
struct Found {
    database_length: u64,
    has_journal: bool,
    journal: Option<HotJournal>,
    log_file: Option<Box<dyn File>>,
    log: RecoveredLog,
}

impl Store {
    /// Opens, locks and recovers a database. Waits up to `busy_timeout` for another process.
    /// A file that may not be written is opened read-only.
    pub(crate) fn open(
        io: Arc<dyn Io>,
        path: &Path,
        read_only: bool,
        busy_timeout: Duration,
    ) -> Result<Arc<Self>> {
        Self::load(io, path, read_only, busy_timeout).map(Arc::new)
    }

    pub(crate) fn open_in_memory() -> Result<Arc<Self>> {
        Self::open_within(MemoryIo::default())
    }

    pub(in crate::storage) fn open_within(io: MemoryIo) -> Result<Arc<Self>> {
        let mut store = Self::load(Arc::new(io), Path::new("memory"), false, Duration::ZERO)?;
        store.persistent = false;
        Ok(Arc::new(store))
    }

    fn load(io: Arc<dyn Io>, path: &Path, read_only: bool, timeout: Duration) -> Result<Self> {
        let (database, read_only) = open_database(&*io, path, read_only)?;
        let paths = Paths::beside(&io.resolve(path).map_err(|error| cannot_open(path, error))?);
        let shm = lock_files(&*io, &*database, &paths, read_only, timeout)?;
        let found = Found::search(&*io, &*database, &paths, read_only)?;
        let index = found.log.index();
        let newest = found.newest(&*database, &index)?;
        let watch = (read_only && newest.format.wal_mode).then(|| LateWriterWatch {
            locked_shm: shm.map_or_else(OnceLock::new, OnceLock::from),
            log_at_open: found.log.clone(),
        });
        let log_state = LogState {
            writer: LogWriter::new(&found.log),
            has_journal: found.has_journal,
            prepared: false,
            anchored: false,
        };
        let mut pool = Pool::default();
        pool.set_capacity(Settings::default().cache_pages(newest.format.page_size));
        let shared = Mutex::new(Shared {
            newest,
            index,
            pool,
            log_file: found.log_file.map(Arc::from),
            journal: found.journal.map(Arc::new),
            readers: Vec::new(),
            durable: Version::default(),
            checkpointed: Version::default(),
            writing: false,
            checkpointing: false,
            database_unsynced: false,
            log_state: Some(Box::new(log_state)),
        });
        Ok(Self { io, paths, read_only, persistent: true, shared, watch, database })
    }

    /// Fails if another process may have changed the files since they were opened.
    pub(super) fn check_for_late_writer(&self) -> Result<()> {
        let unguarded = self.watch.as_ref().filter(|watch| watch.locked_shm.get().is_none());
        let Some(watch) = unguarded else { return Ok(()) };
        let Some(shm) = open_if_present(&*self.io, &self.paths.shm, Access::Read)? else {
            return Ok(());
        };
        Backoff::new(Duration::ZERO).retry(&*self.io, || lock::try_block_writers(&*shm))?;
        let log = open_if_present(&*self.io, &self.paths.log, Access::Read)?;
        let log = log.map(|file| wal::recover(&*file)).transpose()?.unwrap_or_default();
        if log != watch.log_at_open || lock::has_seen_commits(&*shm)? {
            let cause = "another process has written to it since it was opened; open it again";
            return Err(Error::from(ErrorCode::Busy).with_cause(cause));
        }
        watch.locked_shm.get_or_init(|| shm);
        Ok(())
    }
}

/// Returns SQLite's `-shm` file, if one had to be locked.
fn lock_files(
    io: &dyn Io,
    database: &dyn File,
    paths: &Paths,
    read_only: bool,
    timeout: Duration,
) -> Result<Option<Box<dyn File>>> {
    let mut backoff = Backoff::new(timeout);
    if !read_only {
        backoff.retry(io, || lock::try_exclusive(database))?;
        return Ok(None);
    }
    backoff.retry(io, || lock::try_shared(database))?;
    let shm = open_if_present(io, &paths.shm, Access::Read)?;
    if let Some(shm) = &shm {
        backoff.retry(io, || lock::try_block_writers(&**shm))?;
    }
    Ok(shm)
}

impl Found {
    /// Like SQLite, it disregards whatever lies beside an empty database.
    fn search(io: &dyn Io, database: &dyn File, paths: &Paths, read_only: bool) -> Result<Self> {
        let mut found = Self { database_length: database.length()?, ..Self::default() };
        if let Some(file) = open_if_present(io, &paths.journal, Access::Read)? {
            found.has_journal = true;
            if found.database_length > 0 && !(read_only && lock::is_reserved(database)?) {
                found.journal = HotJournal::scan(io, file)?;
            }
        }
        if found.restored_length() > 0 {
            found.log_file = open_if_present(io, &paths.log, Access::Read)?;
        }
        if let Some(file) = &found.log_file {
            if lock::is_log_claimed(&**file)? {
                let cause = "its log belongs to a database that had this name, and is still open";
                return Err(Error::from(ErrorCode::Busy).with_cause(cause));
            }
            found.log = wal::recover(&**file)?;
        }
        Ok(found)
    }

    /// The length of the database file once the journal is played back.
    fn restored_length(&self) -> u64 {
        let restored =
            |journal: &HotJournal| u64::from(journal.page_count) * journal.page_size as u64;
        self.journal.as_ref().map_or(self.database_length, restored)
    }

    fn log_page_size(&self) -> Option<usize> {
        self.log.page_count.and(self.log.header).map(|header| header.page_size)
    }

    fn newest(&self, database: &dyn File, index: &LogIndex) -> Result<Snapshot> {
        let (mut page_count, mut format) = (0, Format::new(DEFAULT_PAGE_SIZE));
        if self.restored_length() > 0 {
            let header = self.newest_header(database, index)?;
            format = Format::parse(&header)?;
            page_count = self.page_count(&header, format.page_size, index)?;
        }
        Ok(Snapshot { version: index.end(), page_count, format, attachment: None })
    }

    /// The header in the database file may be torn, if the log or the journal has a copy.
    fn newest_header(&self, database: &dyn File, index: &LogIndex) -> Result<Vec<u8>> {
        let frame = index.find(PageNumber::SCHEMA_ROOT, index.end());
        if let (Some(frame), Some(file), Some(size)) = (frame, &self.log_file, self.log_page_size())
        {
            return Ok(read_page(&**file, frame.page_offset(size), HEADER_SIZE)?.to_vec());
        }
        if let Some(journal) = &self.journal
            && let Some(page) = journal.original(PageNumber::SCHEMA_ROOT)?
        {
            return Ok(page[..HEADER_SIZE].to_vec());
        }
        let mut header = vec![0; HEADER_SIZE];
        let length = database.read_at(&mut header, 0)?;
        header.truncate(length);
        Ok(header)
    }

    /// The size of the database, checked against what the files hold, since it bounds every later
    /// loop and allocation.
    fn page_count(&self, header: &[u8], page_size: usize, index: &LogIndex) -> Result<u32> {
        let sizes = [self.log_page_size(), self.journal.as_ref().map(|journal| journal.page_size)];
        if sizes.into_iter().flatten().any(|size| size != page_size) {
            return Err(Error::corrupt("the log or journal beside it has another page size"));
        }
        let in_file = self.restored_length().div_ceil(page_size as u64);
        let available = self.log.page_count.map_or(in_file, u64::from);
        let stated = header::stated_page_count(header).map_or(available, u64::from);
        let elsewhere = u64::from(index.frame_count())
            + self.journal.as_ref().map_or(0, |journal| journal.held_pages() as u64);
        // The lock page, which may be the largest that there is, is never written.
        let plausible =
            (self.database_length + MAX_PAGE_SIZE as u64) / page_size as u64 + elsewhere;
        match u32::try_from(stated) {
            Ok(count) if stated <= available.min(plausible) => Ok(count),
            _ => Err(Error::corrupt(format!("the file is too short for its {stated} pages"))),
        }
    }
}
