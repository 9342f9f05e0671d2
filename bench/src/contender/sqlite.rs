//! The SQLite that is bundled with `rusqlite`.

use std::path::PathBuf;

use rusqlite::types::ValueRef as SqliteValue;
use shakedown_engine::ValueRef;

use super::{Connection, Statement, Store};
use crate::Result;
use crate::digest::Digest;

/// SQLite's connections share nothing but the file.
pub(super) struct File(pub PathBuf);

impl Store for File {
    fn connect(&self) -> Result<Box<dyn Connection>> {
        Ok(Box::new(rusqlite::Connection::open(&self.0)?))
    }
}

impl Connection for rusqlite::Connection {
    fn prepare(&self, sql: &str) -> Result<Box<dyn Statement + '_>> {
        Ok(Box::new(self.prepare(sql)?))
    }
}

impl Statement for rusqlite::Statement<'_> {
    fn run(&mut self, parameters: &[ValueRef<'_>], digest: &mut Digest) -> Result<()> {
        for (number, &value) in (1..).zip(parameters) {
            self.raw_bind_parameter::<usize, _>(number, to_sqlite(value))?;
        }
        let width = self.column_count();
        let mut rows = self.raw_query();
        while let Some(row) = rows.next()? {
            for column in 0..width {
                digest.add(from_sqlite(row.get_ref(column)?));
            }
        }
        Ok(())
    }
}

fn to_sqlite(value: ValueRef<'_>) -> SqliteValue<'_> {
    match value {
        ValueRef::Null => SqliteValue::Null,
        ValueRef::Integer(integer) => SqliteValue::Integer(integer),
        ValueRef::Real(real) => SqliteValue::Real(real),
        ValueRef::Text(text) => SqliteValue::Text(text),
        ValueRef::Blob(blob) => SqliteValue::Blob(blob),
    }
}

pub fn from_sqlite(value: SqliteValue<'_>) -> ValueRef<'_> {
    match value {
        SqliteValue::Null => ValueRef::Null,
        SqliteValue::Integer(integer) => ValueRef::Integer(integer),
        SqliteValue::Real(real) => ValueRef::Real(real),
        SqliteValue::Text(text) => ValueRef::Text(text),
        SqliteValue::Blob(blob) => ValueRef::Blob(blob),
    }
}
