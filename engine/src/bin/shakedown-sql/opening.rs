//! When the shell opens its database.

use crate::connections::Connections;
use crate::failure::Outcome;
use crate::files::{DatabaseFile, database_name};
use shakedown_engine::ErrorCode;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The shell's database. It is opened at once unless it is locked, and else when it is first needed,
/// so that a `.timeout` can come before.
pub struct LazyDatabase {
    path: Option<PathBuf>,
    read_only: bool,
    busy_timeout: Duration,
    connections: Option<Connections>,
}

impl LazyDatabase {
    pub fn new(path: Option<&Path>, read_only: bool) -> Outcome<Self> {
        let path = database_name(path)?.map(Path::to_owned);
        let mut database =
            Self { path, read_only, busy_timeout: Duration::ZERO, connections: None };
        match database.open(Duration::ZERO) {
            Err(failure) if failure.code() != Some(ErrorCode::Busy) => Err(failure),
            _ => Ok(database),
        }
    }

    pub fn file(&self) -> DatabaseFile {
        DatabaseFile::at(self.path.as_deref())
    }

    pub fn get(&mut self) -> Outcome<&mut Connections> {
        self.open(self.busy_timeout)
    }

    /// If it is still to be opened, waits that long for a lock.
    pub fn open(&mut self, wait: Duration) -> Outcome<&mut Connections> {
        let connections = match self.connections.take() {
            Some(connections) => connections,
            None => {
                let connections = Connections::open(self.path.as_deref(), self.read_only, wait)?;
                connections.set_busy_timeout(self.busy_timeout)?;
                connections
            }
        };
        Ok(self.connections.insert(connections))
    }

    pub fn set_busy_timeout(&mut self, timeout: Duration) -> Outcome {
        self.busy_timeout = timeout;
        self.connections.as_ref().map_or(Ok(()), |open| open.set_busy_timeout(timeout))
    }
}
