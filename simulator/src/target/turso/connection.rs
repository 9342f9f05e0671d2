//! Turso's connections and statements, as blocking ones.

use std::num::NonZeroUsize;
use std::sync::Arc;

use turso_core::{IO, LimboError, Numeric, StepResult};

use super::io::{HostIo, Owned};
use super::sql_error;
use crate::sql::tokens;
use crate::target::{Connection, Statement};
use crate::value::{ErrorClass, Row, SqlError, Value};

pub(super) struct TursoConnection(Owned<Arc<turso_core::Connection>>);

impl TursoConnection {
    pub fn new(io: &Arc<HostIo>, database: &Arc<turso_core::Database>) -> Result<Self, SqlError> {
        let connection = io.call(|| database.connect())?;
        // Otherwise Turso answers a failed sync with a panic, on purpose.
        connection.set_data_sync_retry(true);
        // Its TEMP database, which even BEGIN IMMEDIATE opens, would be a real file.
        connection.set_temp_store(turso_core::TempStore::Memory);
        Ok(Self(Owned::new(io, connection)))
    }
}

impl Drop for TursoConnection {
    fn drop(&mut self) {
        if self.0.io().is_alive() {
            // Only the last checkpoint can fail, and the log still has what it would have copied.
            let _ = self.0.io().call(|| self.0.close());
        }
    }
}

impl Connection for TursoConnection {
    fn prepare(&self, sql: &str) -> Result<Box<dyn Statement + '_>, SqlError> {
        // Turso would write the copy to a real file, whatever I/O it was given.
        let mut words = tokens(sql).skip_while(|word| word.is(";"));
        if words.next().is_some_and(|word| word.is("VACUUM")) && words.any(|word| word.is("INTO")) {
            return Err(SqlError::new(ErrorClass::Sql, "VACUUM INTO can't be simulated on Turso"));
        }
        let io = self.0.io();
        Ok(Box::new(Owned::new(io, io.call(|| self.0.prepare(sql))?)))
    }

    fn is_autocommit(&self) -> bool {
        self.0.get_auto_commit()
    }

    fn changes(&self) -> u64 {
        self.0.changes().unsigned_abs()
    }

    fn last_insert_rowid(&self) -> i64 {
        self.0.last_insert_rowid()
    }

    fn holds_snapshot(&self) -> Option<bool> {
        Some(self.0.get_pager().holds_read_lock())
    }
}

impl Owned<turso_core::Statement> {
    fn next_row(&mut self, io: &HostIo) -> Result<Option<Row>, SqlError> {
        while io.is_alive() {
            match io.call(|| turso_core::Statement::step(self))? {
                StepResult::Row => {
                    return Ok(self.row().map(|row| row.get_values().map(from_turso).collect()));
                }
                StepResult::Done => return Ok(None),
                StepResult::IO | StepResult::Yield => io.yield_now(),
                StepResult::Sleep { duration } => io.sleep(duration),
                StepResult::Busy => return Err(sql_error(&LimboError::Busy)),
                StepResult::Interrupt => break,
            }
        }
        Err(sql_error(&LimboError::Interrupt))
    }
}

impl Statement for Owned<turso_core::Statement> {
    fn restart(&mut self, params: &[Value]) -> Result<(), SqlError> {
        self.io().clone().call(|| {
            self.reset()?;
            self.clear_bindings();
            let indexes = (1..=self.parameters_count()).filter_map(NonZeroUsize::new);
            indexes.zip(params).try_for_each(|(index, value)| self.bind_at(index, to_turso(value)))
        })
    }

    fn step(&mut self) -> Result<Option<Row>, SqlError> {
        let io = self.io().clone();
        self.next_row(&io).inspect_err(|_| {
            // A busy statement stays active until it is reset. The first error is the one to tell.
            let _ = io.call(|| self.reset());
        })
    }

    fn column_names(&self) -> Vec<String> {
        (0..self.num_columns()).map(|index| self.get_column_name(index).into_owned()).collect()
    }
}

fn to_turso(value: &Value) -> turso_core::Value {
    match value {
        Value::Null => turso_core::Value::Null,
        Value::Integer(integer) => turso_core::Value::from_i64(*integer),
        Value::Real(real) => turso_core::Value::from_f64(*real),
        Value::Text(text) => {
            turso_core::Value::build_text(String::from_utf8_lossy(text).into_owned())
        }
        Value::Blob(blob) => turso_core::Value::Blob(blob.clone()),
    }
}

fn from_turso(value: &turso_core::Value) -> Value {
    match value {
        turso_core::Value::Null => Value::Null,
        turso_core::Value::Numeric(Numeric::Integer(integer)) => Value::Integer(*integer),
        turso_core::Value::Numeric(Numeric::Float(real)) => Value::Real((*real).into()),
        turso_core::Value::Text(text) => Value::text(text.as_str()),
        turso_core::Value::Blob(blob) => Value::Blob(blob.to_vec()),
    }
}
