//! Turso as a target, through `turso_core`'s own traits for files and time.

mod clock;
mod connection;
mod dialect;
mod io;

use std::sync::Arc;

use turso_core::storage::database::DatabaseFile;
use turso_core::{CompletionError, IO, LimboError, OpenFlags, OpenOptions, SqliteDialect};

use super::{Capabilities, Connection, Database, Target};
use crate::feature::Feature;
use crate::value::{ErrorClass, SqlError};
use crate::world::Host;
use connection::TursoConnection;
use io::{HostIo, Owned};

/// Turso, with its default options: a WAL, and no experimental features.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Turso;

impl Turso {
    /// The release that this crate was built with.
    pub fn new() -> Self {
        Self
    }
}

impl Target for Turso {
    fn name(&self) -> String {
        "Turso 0.8.3".to_owned()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            sql_version: 3_050_004,
            lacks: vec![
                Feature::WithoutRowid,
                Feature::InsteadOf,
                Feature::UpsertSubquery,
                Feature::RowidName,
                Feature::OrderedAggregate,
                Feature::RecursiveTriggers,
                Feature::DeferForeignKeys,
                Feature::ForeignKeyCheck,
                Feature::GeneratedColumn,
                Feature::RightJoin,
                Feature::NestedJoin,
                Feature::Vacuum,
                Feature::AutoVacuum,
                Feature::Tuning,
            ],
            dialect: dialect::DIALECT,
            exact_schema: false,
            ..Capabilities::default()
        }
    }

    fn open(&self, host: Host, path: &str) -> Result<Box<dyn Database>, SqlError> {
        let io = Arc::new(HostIo::new(host, path));
        let database = io.call(|| {
            // Left to open the file itself, Turso would look for it on the real disk as well.
            let storage = DatabaseFile::new(io.open_file(path, OpenFlags::Create, false)?);
            let options = OpenOptions::new(Arc::new(SqliteDialect)).storage(Arc::new(storage));
            turso_core::Database::open(io.clone(), path, options)
        })?;
        Ok(Box::new(Owned::new(&io, database)))
    }
}

impl Database for Owned<Arc<turso_core::Database>> {
    fn connect(&self) -> Result<Box<dyn Connection>, SqlError> {
        Ok(Box::new(TursoConnection::new(self.io(), self)?))
    }
}

fn sql_error(error: &LimboError) -> SqlError {
    let class = match error {
        LimboError::CompletionError(CompletionError::IOError(
            std::io::ErrorKind::StorageFull,
            _,
        )) => ErrorClass::Full,
        LimboError::CompletionError(_) | LimboError::CheckpointFailed(_) => ErrorClass::Io,
        LimboError::StatementsInProgress(_) => ErrorClass::Locked,
        // Turso has no code of its own for this error.
        LimboError::Constraint(text) if text.starts_with("datatype mismatch") => {
            ErrorClass::Mismatch
        }
        other => ErrorClass::of_code(other.sqlite_result_code()),
    };
    SqlError::new(class, error.to_string())
}
