//! A connection's part in VACUUM, which is always a transaction of its own.

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;

use super::Session;
use super::location::{Location, Mode};
use crate::catalog::DatabaseId;
use crate::exec::{Focus, vacuum};
use crate::io::MemoryIo;
use crate::storage::TransactionState;
use crate::{Error, ErrorCode, Result, Value};

impl Session {
    /// `file` is the operand of INTO.
    pub(super) fn vacuum(&mut self, database: DatabaseId, file: Option<Value>) -> Result<()> {
        if database == DatabaseId::TEMP && file.is_none() {
            return Ok(());
        } else if self.explicit.is_some() {
            return Err(Error::sql("cannot VACUUM from within a transaction"));
        } else if self.open_readers > 0 {
            return Err(Error::sql("cannot VACUUM - SQL statements in progress"));
        }
        self.require_writable()?;
        if database == DatabaseId::TEMP {
            self.open_temp()?;
        }
        let position = self.databases().position(|it| it.id == database);
        let position = position.expect("a plan names only databases that are attached");
        match file {
            None => self.vacuum_in_place(position),
            Some(Value::Text(name)) => self.vacuum_into(position, &String::from_utf8_lossy(&name)),
            Some(_) => Err(Error::sql("non-text filename")),
        }
    }

    fn vacuum_in_place(&mut self, position: usize) -> Result<()> {
        self.acquire_at(position, TransactionState::Write)?;
        let (database, is_wal_mode) = (self.at(position).id, self.at(position).pager.is_wal_mode());
        // The frames of a log are all of one size. As in SQLite, the wish is then forgotten.
        self.options.layout.page_size.take_if(|_| is_wal_mode);
        let layout = self.options.layout;
        self.atomically(|session| {
            let now_ms = Cell::new(None);
            Ok(session.context(&[], &now_ms).within(database, |it| vacuum::in_place(it, layout))?)
        })
    }

    fn vacuum_into(&mut self, position: usize, name: &str) -> Result<()> {
        let (io, path) = match Location::parse(name)? {
            Location::Memory | Location::Temporary => {
                (Arc::new(MemoryIo::default()) as _, Path::new("memory").to_owned())
            }
            Location::File(_, Mode::Read) => return Err(ErrorCode::ReadOnly.into()),
            Location::File(path, mode) => {
                self.require_openable(&path, mode)?;
                (self.file_system(), path)
            }
        };
        let (database, mut layout) = (self.at(position).id, self.options.layout);
        layout.page_size.take_if(|_| self.at(position).path.is_none());
        self.acquire_at(position, TransactionState::Read)?;
        let outcome = self
            .context(&[], &Cell::new(None))
            .within(database, |context| vacuum::into_file(context, io, &path, layout));
        self.release_idle_snapshot();
        outcome
    }
}
