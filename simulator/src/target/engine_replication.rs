//! The engine's sources and replicas, as the simulator drives them.

use std::time::Duration;

use shakedown_engine::replication as engine;

use super::{Connection, LogEntry, LogPosition, LoggedStatement, Replica, Source, rows_of};
use crate::value::{ErrorClass, SqlError, Value};

/// The last row of either table holds the position.
const POSITION_TABLES: &str =
    "SELECT name FROM sqlite_schema WHERE name IN ('sqlite_binlog', 'sqlite_replica')";

pub(super) fn log_position(connection: &dyn Connection) -> Result<Option<LogPosition>, SqlError> {
    let tables = rows_of(connection, POSITION_TABLES)?.concat();
    let Some(table) = tables.first().and_then(Value::as_str) else { return Ok(None) };
    let last = format!("SELECT number, hash FROM {table} ORDER BY _rowid_ DESC LIMIT 1");
    match &rows_of(connection, &last)?.concat()[..] {
        [Value::Integer(number), Value::Blob(hash)] => {
            Ok(Some(LogPosition { number: number.cast_unsigned(), hash: hash.clone() }))
        }
        _ => Err(SqlError::new(ErrorClass::Corrupt, format!("{table} holds no position"))),
    }
}

impl Source for engine::Source {
    fn set_busy_timeout(&mut self, timeout: Duration) -> Result<(), SqlError> {
        Ok(self.set_busy_timeout(timeout)?)
    }

    fn entry_after(&mut self, number: u64) -> Result<Option<LogEntry>, SqlError> {
        self.entry_after(number)?.map(describe).transpose()
    }

    fn snapshot(&mut self) -> Result<LogEntry, SqlError> {
        describe(self.snapshot()?)
    }
}

fn describe(entry: engine::Entry) -> Result<LogEntry, SqlError> {
    let statements = entry.statements()?.into_iter();
    Ok(LogEntry {
        number: entry.number(),
        is_snapshot: entry.is_snapshot(),
        statements: statements
            .map(|it| LoggedStatement { sql: it.sql, warned: it.warned })
            .collect(),
        payload: Box::new(entry),
    })
}

impl Replica for engine::Replica {
    fn connection(&self) -> &dyn Connection {
        self.connection()
    }

    fn apply(&mut self, entry: &LogEntry) -> Result<(), SqlError> {
        let foreign = || SqlError::new(ErrorClass::Other, "the entry is another target's");
        let entry: &engine::Entry = entry.payload.downcast_ref().ok_or_else(foreign)?;
        let starts_over = entry.is_snapshot() && self.position()?.is_some();
        if starts_over {
            return Ok(self.resynchronise(entry)?);
        }
        // Unlike `apply`, this also makes a transaction durable that a kill left unsynced.
        Ok(self.apply_stream(entry.as_bytes()).map(drop)?)
    }
}
