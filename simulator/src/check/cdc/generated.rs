//! The values of a row's VIRTUAL columns, which the pre-update hook doesn't give.
//!
//! The row goes into an empty copy of its table, in a database of its own, and is read back.

use crate::check::reference::Reference;
use crate::sql::{HARNESS_COLLATION, HARNESS_FUNCTION, quote_name};
use crate::target::{Connection, Sqlite, SqliteConnection, drain, query, rows_of};
use crate::value::{Row, SqlError, Value};

/// What `table_xinfo` has under `hidden`.
const ORDINARY: Value = Value::Integer(0);
const VIRTUAL: Value = Value::Integer(2);

pub(super) struct VirtualColumns {
    copy: SqliteConnection,
    table: String,
    kinds: Vec<Value>,
}

impl VirtualColumns {
    /// `None` if the table has none. `columns` is its `table_xinfo`.
    pub fn of(reference: &Reference, table: &str, columns: &[Row]) -> Option<Self> {
        let kinds = Vec::from_iter(columns.iter().map(|column| column[6].clone()));
        if !kinds.contains(&VIRTUAL) {
            return None;
        }
        let definition = "SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = ?";
        let definition = reference.ask(definition, &[Value::text(table)]).ok()?.concat().pop()?;
        let copy = Sqlite::bundled().in_memory().expect("memory for a copy of one row");
        copy.register_function(HARNESS_FUNCTION.0, HARNESS_FUNCTION.1).ok()?;
        copy.register_collation(HARNESS_COLLATION.0, HARNESS_COLLATION.1).ok()?;
        for sql in ["PRAGMA foreign_keys = 0", "PRAGMA ignore_check_constraints = 1"] {
            query(&copy, sql).ok()?;
        }
        query(&copy, definition.as_str()?).ok()?;
        Some(Self { copy, table: quote_name(table), kinds })
    }

    /// A column whose expression fails for the row is NULL.
    pub fn fill_in(&self, row: &mut [Value]) {
        let computed = self.read_back(row).unwrap_or_default();
        for column in (0..row.len()).filter(|&it| self.kinds[it] == VIRTUAL) {
            row[column] = computed.get(column).cloned().unwrap_or(Value::Null);
        }
    }

    fn read_back(&self, row: &[Value]) -> Result<Row, SqlError> {
        let given = row.iter().zip(&self.kinds).filter(|(_, kind)| **kind == ORDINARY);
        let given = Vec::from_iter(given.map(|(value, _)| value.clone()));
        let (table, places) = (&self.table, vec!["?"; given.len()].join(", "));
        query(&self.copy, &format!("DELETE FROM {table}"))?;
        let mut insert = self.copy.prepare(&format!("INSERT INTO {table} VALUES ({places})"))?;
        drain(insert.as_mut(), &given)?;
        Ok(rows_of(&self.copy, &format!("SELECT * FROM {table}"))?.concat())
    }
}
