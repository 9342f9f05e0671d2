//! The engine's API, behind the simulator's four traits.

mod disk;

use std::sync::Arc;

use simulator::target::{Capabilities, Connection, Database, Statement};
use simulator::{ErrorClass, Feature, Host, Row, SqlError, Target, Value};

use disk::Disk;

pub struct MyEngine {
    /// Without syncs it is fast, and wrong.
    pub syncs: bool,
}

/// The orphan rule needs a type of this crate's around the engine's.
struct Mine<T>(T);

impl Target for MyEngine {
    fn name(&self) -> String {
        "my engine".to_owned()
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = Capabilities::default();
        // Name here what your engine doesn't have yet.
        capabilities.lacks = vec![Feature::Trigger, Feature::View];
        capabilities
    }

    fn open(&self, host: Host, path: &str) -> Result<Box<dyn Database>, SqlError> {
        let disk = Arc::new(Disk { host, syncs: self.syncs });
        let database = my_engine::OpenOptions::new().io(disk).open(path).map_err(sql_error)?;
        Ok(Box::new(Mine(database)))
    }
}

impl Database for Mine<my_engine::Database> {
    fn connect(&self) -> Result<Box<dyn Connection>, SqlError> {
        Ok(Box::new(Mine(self.0.connect().map_err(sql_error)?)))
    }
}

impl Connection for Mine<my_engine::Connection> {
    fn prepare(&self, sql: &str) -> Result<Box<dyn Statement + '_>, SqlError> {
        Ok(Box::new(Mine(self.0.prepare(sql).map_err(sql_error)?)))
    }

    fn is_autocommit(&self) -> bool {
        self.0.is_autocommit()
    }

    fn changes(&self) -> u64 {
        self.0.changes()
    }

    fn last_insert_rowid(&self) -> i64 {
        self.0.last_insert_rowid()
    }

    fn holds_snapshot(&self) -> Option<bool> {
        Some(self.0.holds_snapshot())
    }
}

impl Statement for Mine<my_engine::Statement<'_>> {
    fn restart(&mut self, params: &[Value]) -> Result<(), SqlError> {
        self.0.reset();
        let values = params.iter().chain(std::iter::repeat(&Value::Null));
        (1..=self.0.parameter_count())
            .zip(values)
            .try_for_each(|(index, value)| self.0.bind(index, mine(value)).map_err(sql_error))
    }

    fn step(&mut self) -> Result<Option<Row>, SqlError> {
        let row = self.0.step().map_err(sql_error)?;
        Ok(row.map(|row| row.values().iter().map(theirs).collect()))
    }

    fn column_names(&self) -> Vec<String> {
        self.0.column_names().to_vec()
    }
}

fn sql_error(error: my_engine::Error) -> SqlError {
    SqlError::new(ErrorClass::of_code(error.code() as i32), error.message())
}

fn mine(value: &Value) -> my_engine::Value {
    match value {
        Value::Null => my_engine::Value::Null,
        Value::Integer(integer) => my_engine::Value::Integer(*integer),
        Value::Real(real) => my_engine::Value::Real(*real),
        Value::Text(bytes) => my_engine::Value::Text(bytes.clone()),
        Value::Blob(bytes) => my_engine::Value::Blob(bytes.clone()),
    }
}

fn theirs(value: &my_engine::Value) -> Value {
    match value {
        my_engine::Value::Null => Value::Null,
        my_engine::Value::Integer(integer) => Value::Integer(*integer),
        my_engine::Value::Real(real) => Value::Real(*real),
        my_engine::Value::Text(bytes) => Value::Text(bytes.clone()),
        my_engine::Value::Blob(bytes) => Value::Blob(bytes.clone()),
    }
}
