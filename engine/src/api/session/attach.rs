//! ATTACH and DETACH, and opening the TEMP database.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::Session;
use super::location::{Location, Mode};
use crate::catalog::{DatabaseId, NamedSchema};
use crate::exec::OpenDatabase;
use crate::storage::{JournalMode, Pager, Store, Synchronous, TransactionState};
use crate::{Error, ErrorCode, Result, Value};

/// How many databases a connection may attach, as in SQLite's default build.
const MAX_ATTACHED: usize = 10;
/// How much of a temporary database, and of its journal, stays out of the scratch files.
const TEMPORARY_MEMORY_BYTES: u64 = 1 << 20;

/// The files that the connections of one database have attached. They share each file's cache,
/// locks and schema, as they share those of `main`.
#[derive(Default)]
pub(in crate::api) struct AttachedFiles {
    open: Mutex<Vec<(DatabaseId, Weak<Store>)>>,
    count: AtomicU32,
}

impl AttachedFiles {
    fn new_id(&self) -> DatabaseId {
        let number = self.count.fetch_add(1, Ordering::Relaxed) % (u32::MAX - 1);
        DatabaseId(DatabaseId::TEMP.0 + 1 + number)
    }

    fn all(&self) -> Vec<(DatabaseId, Arc<Store>)> {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        open.retain(|(_, store)| store.strong_count() > 0);
        open.iter().filter_map(|(id, store)| Some((*id, store.upgrade()?))).collect()
    }

    fn add(&self, store: &Arc<Store>) -> DatabaseId {
        let id = self.new_id();
        self.open.lock().unwrap_or_else(PoisonError::into_inner).push((id, Arc::downgrade(store)));
        id
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        _ => String::from_utf8_lossy(&value.as_ref().to_text()).into_owned(),
    }
}

impl Session {
    /// The first step to having several databases. It makes no file.
    pub(super) fn open_temp(&mut self) -> Result<()> {
        if self.others.is_empty() {
            let temp = self.open_private(DatabaseId::TEMP, "temp", true)?;
            self.others.push(OpenDatabase { is_known: true, ..temp });
            self.list_databases();
        }
        Ok(())
    }

    fn open_private(&self, id: DatabaseId, name: &str, may_spill: bool) -> Result<OpenDatabase> {
        let spills = may_spill && !self.main.pager.settings.scratch_in_memory;
        let memory_bytes = if spills { TEMPORARY_MEMORY_BYTES } else { u64::MAX };
        let mut pager = self.pager_for(Store::open_private(self.file_system(), memory_bytes)?);
        pager.settings.journal_mode = JournalMode::Truncate;
        if id == DatabaseId::TEMP {
            pager.settings.synchronous = Synchronous::Off;
        }
        Ok(OpenDatabase::new(id, name, None, pager))
    }

    /// It takes over the settings that belong to the whole connection.
    fn pager_for(&self, store: Arc<Store>) -> Pager {
        let (mut pager, own) = (Pager::new(store), &self.main.pager.settings);
        pager.request_text_encoding(self.main.pager.text_encoding());
        pager.settings.busy_timeout = own.busy_timeout;
        pager.settings.scratch_in_memory = own.scratch_in_memory;
        pager.settings.autocheckpoint_frames = own.autocheckpoint_frames;
        pager
    }

    pub(super) fn require_openable(&self, path: &Path, mode: Mode) -> Result<()> {
        let cause = if !self.may_attach_files {
            "this connection may open no other files"
        } else if mode == Mode::Write && self.file_system().length_of(path)?.is_none() {
            "there is no such file"
        } else {
            return Ok(());
        };
        Err(Error::from(ErrorCode::CannotOpen).with_cause(format!("{}: {cause}", path.display())))
    }

    fn open_file(&self, name: &str, path: &Path, mode: Mode) -> Result<OpenDatabase> {
        self.require_openable(path, mode)?;
        let (io, files) = (self.file_system(), &self.shared.attached);
        let read_only = mode == Mode::Read || self.shared.is_read_only;
        // A file that this connection has already is opened again, as if by another process.
        let shared = files.all().into_iter().find(|(id, store)| {
            self.others.iter().all(|other| other.id != *id)
                && store.is_read_only() == read_only
                && store.is_found_at(path)
        });
        let (id, store) = match shared {
            Some(shared) => shared,
            None => {
                let timeout = self.main.pager.settings.busy_timeout;
                let store = Store::open_attached(Arc::clone(&io), path, read_only, timeout)?;
                (files.add(&store), store)
            }
        };
        let path = io.resolve(path).unwrap_or_else(|_| PathBuf::from(path));
        Ok(OpenDatabase::new(id, name, Some(path), self.pager_for(store)))
    }

    /// `operands` are the file, the name and any key.
    pub(super) fn attach(&mut self, operands: &[Value]) -> Result<()> {
        let (file, name) = (text(&operands[0]), text(&operands[1]));
        if operands.get(2).is_some_and(|key| !text(key).is_empty()) {
            return Err(
                Error::unsupported("ATTACH with a KEY").with_cause("the engine has no encryption")
            );
        }
        self.open_temp()?;
        if self.others.len() > MAX_ATTACHED {
            return Err(Error::sql(format!("too many attached databases - max {MAX_ATTACHED}")));
        }
        if self.position_of(&name).is_some() {
            return Err(Error::sql(format!("database {name} is already in use")));
        }
        let files = &self.shared.attached;
        let database = match Location::parse(&file)? {
            Location::Memory => self.open_private(files.new_id(), &name, false)?,
            Location::Temporary => self.open_private(files.new_id(), &name, true)?,
            Location::File(path, mode) => self.open_file(&name, &path, mode)?,
        };
        self.others.push(database);
        let outcome = self.read_newly_attached();
        if outcome.is_err() {
            self.others.pop();
        }
        self.list_databases();
        outcome
    }

    fn read_newly_attached(&mut self) -> Result<()> {
        let position = self.others.len();
        self.acquire_at(position, TransactionState::Read)?;
        let is_empty = self.at(position).pager.page_count() == 0;
        self.at(position).pager.end_read();
        if !is_empty && self.at(position).schema.encoding() != self.visible_schema()?.encoding() {
            return Err(Error::sql(
                "attached databases must use the same text encoding as main database",
            ));
        }
        Ok(())
    }

    pub(super) fn detach(&mut self, operands: &[Value]) -> Result<()> {
        let name = text(&operands[0]);
        let position = self.position_of(&name);
        match position.filter(|&it| it != 1 || self.others[0].is_listed) {
            None if !name.eq_ignore_ascii_case("main") => {
                Err(Error::sql(format!("no such database: {name}")))
            }
            None | Some(0 | 1) => Err(Error::sql(format!("cannot detach database {name}"))),
            Some(position) if self.at(position).pager.state() != TransactionState::None => {
                Err(Error::sql(format!("database {name} is locked")))
            }
            Some(position) => {
                self.others.remove(position - 1);
                self.list_databases();
                Ok(())
            }
        }
    }

    fn position_of(&self, name: &str) -> Option<usize> {
        self.catalog.iter().position(|known| known.name.eq_ignore_ascii_case(name))
    }

    /// To be called when databases have come or gone.
    pub(super) fn list_databases(&mut self) {
        let named = |it: &OpenDatabase| NamedSchema {
            name: it.name.clone(),
            schema: Arc::clone(&it.schema),
        };
        self.catalog = self.databases().filter(|_| !self.others.is_empty()).map(named).collect();
        self.catalog_epoch += 1;
    }
}
