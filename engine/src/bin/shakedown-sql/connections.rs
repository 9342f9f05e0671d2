//! The open database and its numbered connections.

use crate::failure::{Failure, Outcome};
use crate::files::{DatabaseFile, database_name};
use crate::interrupt;
use crate::output::Output;
use shakedown_engine::{Connection, Database, OpenOptions};
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

pub struct Connections {
    pub database: Database,
    pub file: DatabaseFile,
    pub active: Connection,
    active_number: u32,
    idle: BTreeMap<u32, Connection>,
}

impl Connections {
    pub fn open(path: Option<&Path>, read_only: bool) -> Outcome<Self> {
        let path = database_name(path)?;
        let database = match path {
            Some(path) => {
                let context = format!("unable to open database \"{}\"", path.display());
                let opened = OpenOptions::new().read_only(read_only).open(path);
                opened.map_err(|error| Failure::in_context(&context, &error))?
            }
            None if read_only => {
                return Err("--readonly needs a database file".to_owned().into());
            }
            None => Database::open_in_memory()?,
        };
        let active = database.connect()?;
        interrupt::aim_at(&active);
        let file = DatabaseFile::at(path);
        Ok(Self { database, file, active, active_number: 0, idle: BTreeMap::new() })
    }

    /// How long the active connection waits for a lock.
    pub fn busy_timeout(&self) -> Outcome<Duration> {
        let timeout_ms = self.active.query_row("PRAGMA busy_timeout", [], |row| row.get(0))?;
        Ok(Duration::from_millis(timeout_ms))
    }

    pub fn has_transaction(&self) -> bool {
        self.idle.values().chain([&self.active]).any(|connection| !connection.is_autocommit())
    }

    pub fn switch_to(&mut self, number: u32) -> Outcome {
        if number != self.active_number {
            let next = self.idle.remove(&number).map_or_else(|| self.database.connect(), Ok)?;
            interrupt::aim_at(&next);
            self.idle.insert(self.active_number, std::mem::replace(&mut self.active, next));
            self.active_number = number;
        }
        Ok(())
    }

    pub fn close(&mut self, number: u32) -> Outcome {
        if number == self.active_number {
            return Err("cannot close the active connection".to_owned().into());
        }
        let closed = self.idle.remove(&number);
        closed.map(drop).ok_or_else(|| format!("connection {number} is not open").into())
    }

    pub fn list(&self, output: &mut Output) -> Outcome {
        let active = self.active_number;
        let mut numbers: Vec<_> = self.idle.keys().copied().chain([active]).collect();
        numbers.sort_unstable();
        numbers.into_iter().try_for_each(|number| {
            output.line(format!("{:6} {number}", if number == active { "ACTIVE" } else { "" }))
        })
    }
}

pub fn connect(database: &Database, busy_timeout: Duration) -> Outcome<Connection> {
    let connection = database.connect()?;
    connection.execute_batch(&format!("PRAGMA busy_timeout = {}", busy_timeout.as_millis()))?;
    Ok(connection)
}
