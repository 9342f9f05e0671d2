//! Shakedown's own engine as a target.

use std::sync::Arc;

use shakedown_engine as engine;
use shakedown_engine::FunctionFlags;
use shakedown_engine::plant::{self, Plant};

use super::{
    Capabilities, Connection, Database, Function, LogPosition, Replica, Source, Statement, Target,
};
use crate::case::JournalMode::{Delete, Persist, Truncate, Wal};
use crate::feature::Feature;
use crate::sql::Dialect;
use crate::value::{ErrorClass, Row, SqlError, Value};
use crate::world::Host;

/// Shakedown's own engine.
#[derive(Clone, Copy, Debug, Default)]
pub struct Engine {
    plants: [Option<Plant>; 2],
}

impl Engine {
    /// The engine with one bug switched on.
    #[doc(hidden)]
    pub fn with_plant(plant: Plant) -> Self {
        Self { plants: [Some(plant), None] }
    }

    pub(crate) fn with_both(one: Plant, other: Plant) -> Self {
        Self { plants: [Some(one), Some(other)] }
    }
}

impl Target for Engine {
    fn name(&self) -> String {
        let names = Vec::from_iter(self.plants.iter().flatten().map(|plant| plant.name()));
        format!("engine{}{}", if names.is_empty() { "" } else { " with " }, names.join(" and "))
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            sql_version: rusqlite::version_number().unsigned_abs(),
            journal_modes: vec![Wal, Delete, Truncate, Persist],
            several_processes: true,
            offers: vec![
                Feature::Window,
                Feature::GeneratedColumn,
                Feature::Json,
                Feature::PragmaFunction,
                Feature::Math,
                Feature::RegisteredCollation,
                Feature::CaseSensitiveLike,
                Feature::SchemaName,
                Feature::BlobPattern,
                Feature::Handover,
                Feature::OddFiles,
                Feature::Vacuum,
                Feature::AutoVacuum,
                Feature::Temp,
                Feature::Attach,
                Feature::Utf16,
                Feature::Statistics,
            ],
            empties_log_at_close: true,
            change_capture: true,
            dialect: Dialect { has_schemas: true, makes_sample_table: true, ..Dialect::default() },
            replication: true,
            registered_functions: true,
            exact_texts: true,
            fresh_schema: true,
            guards_files: true,
            survives_lossy_sync: true,
            ..Capabilities::default()
        }
    }

    fn open(&self, host: Host, path: &str) -> Result<Box<dyn Database>, SqlError> {
        plant::activate_both(self.plants);
        Ok(Box::new(engine::OpenOptions::new().io(Arc::new(host)).open(path)?))
    }
}

impl Database for engine::Database {
    fn connect(&self) -> Result<Box<dyn Connection>, SqlError> {
        Ok(Box::new(self.connect()?))
    }

    fn source(&self) -> Result<Box<dyn Source>, SqlError> {
        Ok(Box::new(engine::replication::Source::new(self)?))
    }

    fn replica(&self) -> Result<Box<dyn Replica>, SqlError> {
        Ok(Box::new(engine::replication::Replica::new(self.connect()?)))
    }
}

impl Connection for engine::Connection {
    fn prepare(&self, sql: &str) -> Result<Box<dyn Statement + '_>, SqlError> {
        Ok(Box::new(self.prepare(sql)?))
    }

    fn is_autocommit(&self) -> bool {
        self.is_autocommit()
    }

    fn changes(&self) -> u64 {
        self.changes()
    }

    fn last_insert_rowid(&self) -> i64 {
        self.last_insert_rowid()
    }

    fn holds_snapshot(&self) -> Option<bool> {
        Some(self.holds_snapshot())
    }

    fn log_position(&self) -> Result<Option<LogPosition>, SqlError> {
        super::engine_replication::log_position(self)
    }

    fn register_function(&self, name: &str, function: Function) -> Result<(), SqlError> {
        register(self, name, FunctionFlags::DETERMINISTIC, function);
        Ok(())
    }

    fn register_collation(&self, name: &str, compare: super::Collation) -> Result<(), SqlError> {
        Ok(self.create_collation(name, compare)?)
    }

    fn register_undeclared_function(&self, name: &str, function: Function) -> Result<(), SqlError> {
        register(self, name, FunctionFlags::NONE, function);
        Ok(())
    }
}

fn register(connection: &engine::Connection, name: &str, flags: FunctionFlags, function: Function) {
    connection.create_scalar_function(name, Some(1), flags, move |arguments| {
        Ok(to_engine(&function(&from_engine(&arguments[0].into()))))
    });
}

impl Statement for engine::Statement<'_> {
    fn restart(&mut self, params: &[Value]) -> Result<(), SqlError> {
        self.reset();
        for index in 0..self.parameter_count() {
            self.bind(index + 1, to_engine(params.get(index).unwrap_or(&Value::Null)))?;
        }
        Ok(())
    }

    fn step(&mut self) -> Result<Option<Row>, SqlError> {
        Ok(self.step()?.map(|row| row.values().iter().map(from_engine).collect()))
    }

    fn column_names(&self) -> Vec<String> {
        self.column_names().to_vec()
    }
}

fn to_engine(value: &Value) -> engine::Value {
    match value.clone() {
        Value::Null => engine::Value::Null,
        Value::Integer(integer) => engine::Value::Integer(integer),
        Value::Real(real) => engine::Value::Real(real),
        Value::Text(text) => engine::Value::Text(text),
        Value::Blob(blob) => engine::Value::Blob(blob),
    }
}

fn from_engine(value: &engine::Value) -> Value {
    match value.clone() {
        engine::Value::Null => Value::Null,
        engine::Value::Integer(integer) => Value::Integer(integer),
        engine::Value::Real(real) => Value::Real(real),
        engine::Value::Text(text) => Value::Text(text),
        engine::Value::Blob(blob) => Value::Blob(blob),
    }
}

impl From<engine::Error> for SqlError {
    fn from(error: engine::Error) -> Self {
        match ErrorClass::of_code(error.code() as i32) {
            // These are never compared by text, and their cause helps whoever reads the report.
            class @ (ErrorClass::Corrupt | ErrorClass::Io) => Self::new(class, error.to_string()),
            class => Self::new(class, error.message()),
        }
    }
}
