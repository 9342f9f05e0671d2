//! Opening a database. It writes nothing to it.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::{Shared, Snapshot, Store};
use crate::io::{Access, File, Io, Lock, MemoryIo, PrivateIo};
use crate::storage::Settings;
use crate::storage::files::{Paths, cannot_open, open_database};
use crate::storage::header::Format;
use crate::storage::lock::{LOCK_BYTES, LockTable};
use crate::storage::pool::Pool;
use crate::storage::wait::{IoMutex, Stop, retry};
use crate::storage::wal::{LogIndex, Version};
use crate::{ErrorCode, Result};

const DEFAULT_PAGE_SIZE: usize = 4096;

impl Store {
    /// Opens a database, and reads its header unless another process has it locked. A file that
    /// may not be written is opened read-only.
    ///
    /// If `io` shares no memory, a writer waits up to `busy_timeout` to have the file to itself.
    pub(crate) fn open(
        io: Arc<dyn Io>,
        path: &Path,
        read_only: bool,
        busy_timeout: Duration,
    ) -> Result<Arc<Self>> {
        let store = Self::new(io, path, read_only, busy_timeout)?;
        match store.begin_read(Duration::ZERO) {
            Ok((snapshot, lease)) => {
                store.end(lease);
                store.set_pool_capacity(Settings::default().cache_pages(snapshot.format.page_size));
            }
            // The first statement will wait for it, as long as its connection is willing to.
            Err(error) if error.code() == ErrorCode::Busy => {}
            Err(error) => return Err(error),
        }
        Ok(Arc::new(store))
    }

    pub(crate) fn open_in_memory() -> Result<Arc<Self>> {
        Self::open_within(MemoryIo::default())
    }

    /// Opens an empty database for one connection. Past `memory_bytes`, it goes to a scratch file.
    pub(crate) fn open_private(io: Arc<dyn Io>, memory_bytes: u64) -> Result<Arc<Self>> {
        let store = Self::open_within(PrivateIo::new(io, memory_bytes))?;
        // With a journal, it can wait to commit until the other databases of a transaction have.
        store.request_wal_mode(false);
        Ok(store)
    }

    /// Opens a file for ATTACH. A new one is not in WAL mode, so that it can commit with others.
    pub(crate) fn open_attached(
        io: Arc<dyn Io>,
        path: &Path,
        read_only: bool,
        busy_timeout: Duration,
    ) -> Result<Arc<Self>> {
        let store = Self::open(io, path, read_only, busy_timeout)?;
        store.request_wal_mode(false);
        Ok(store)
    }

    pub(in crate::storage) fn open_within(io: impl Io + 'static) -> Result<Arc<Self>> {
        let mut store = Self::new(Arc::new(io), Path::new("memory"), false, Duration::ZERO)?;
        store.persistent = false;
        Ok(Arc::new(store))
    }

    fn new(io: Arc<dyn Io>, path: &Path, read_only: bool, timeout: Duration) -> Result<Self> {
        let access = match (read_only, io.shares_memory()) {
            (false, _) => Access::Create,
            // Files that a reader makes beside a database must not be in its writers' way.
            (true, true) => Access::Write,
            (true, false) => Access::Read,
        };
        let (database, may_write) = open_database(&*io, path, access)?;
        let database: Arc<dyn File> = database.into();
        let paths = Paths::beside(io.resolve(path).map_err(|error| cannot_open(path, error))?);
        let is_alone = may_write && !io.shares_memory();
        if is_alone {
            retry(&*io, timeout, || match database.try_lock(LOCK_BYTES, Lock::Exclusive)? {
                true => Ok(()),
                false => Err(Stop::LockedBecause("the file is open elsewhere")),
            })?;
        }
        Ok(Self {
            locks: LockTable::new(io.clone(), (!is_alone).then(|| database.clone())),
            io,
            paths,
            read_only: read_only || !may_write,
            may_write,
            is_alone,
            persistent: true,
            has_one_name: false.into(),
            shared: Mutex::new(Shared::unread()),
            gate: IoMutex::new(Default::default()),
            database,
        })
    }
}

impl Shared {
    fn unread() -> Self {
        let (format, version) = (Format::new(DEFAULT_PAGE_SIZE), Version::default());
        let mut pool = Pool::default();
        pool.set_capacity(Settings::default().cache_pages(DEFAULT_PAGE_SIZE));
        Self {
            newest: Snapshot {
                version,
                page_count: 0,
                format,
                attachment: None,
                schema_cookie: 0,
                is_examined: false,
            },
            new_format: format,
            index: LogIndex::default(),
            pool,
            log: None,
            log_end: None,
            header: None,
            durable: version,
            lax_checkpoints: (0, 0),
        }
    }
}
