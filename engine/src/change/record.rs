//! The records that a change makes in the log.

use super::capture::Capture;
use super::{RowChange, image, row_id};
use crate::catalog::Table;
use crate::sql::ast::ObjectKind;
use crate::{Value, ValueRef, planted};

/// The `table_name` of a schema change. No row of an `sqlite_*` table is ever logged.
pub(crate) const SCHEMA_RECORD: &str = "sqlite_schema";
/// The one key in a schema change's `row_after`.
pub(crate) const STATEMENT_KEY: &str = "sql";

/// What a record says happened. `operation as i64` is the log's `operation_type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// A row went, or DROP ran.
    Delete = -1,
    /// A row changed and kept its rowid and primary key, or ALTER ran.
    Update = 0,
    /// A row came, or CREATE ran.
    Insert = 1,
}

/// The columns of a record that depend on its change alone. An image that isn't kept is NULL.
pub(crate) struct Draft {
    pub operation: Operation,
    pub id: Value,
    pub before: Value,
    pub after: Value,
}

/// A CREATE, ALTER or DROP that changed something.
pub(crate) struct SchemaChange<'a> {
    pub operation: Operation,
    pub kind: ObjectKind,
    /// As the schema spells it.
    pub name: &'a str,
    pub new_name: Option<&'a str>,
    /// A statement that makes the same change, and adds no rows.
    pub sql: &'a str,
}

impl Capture {
    /// The records of a change to a row of `table`. A new rowid or primary key makes two.
    pub(crate) fn row_records(
        &self,
        table: &Table,
        change: RowChange<'_>,
    ) -> impl Iterator<Item = Draft> + use<> {
        let RowChange { key, before, after } = change;
        let draft = |operation, row, before: Option<_>, after: Option<_>| {
            let image = |row: Option<_>| row.map_or(Value::Null, |row| row_image(table, row));
            Draft {
                operation,
                id: row_id(key, row),
                before: image(before.filter(|_| self.mode().keeps_before())),
                after: image(after.filter(|_| self.mode().keeps_after())),
            }
        };
        let records = match (before, after) {
            (Some(old), Some(row))
                if change.keeps_key() && keeps_primary_key(table, old, row)
                    || planted!(CdcKeyChangeAsUpdate) =>
            {
                [Some(draft(Operation::Update, row, before, after)), None]
            }
            _ => [
                before.map(|row| draft(Operation::Delete, row, before, None)),
                after.map(|row| draft(Operation::Insert, row, None, after)),
            ],
        };
        records.into_iter().flatten()
    }

    /// The record of a schema change, if it gets one. The log doesn't tell of its own coming and going.
    pub(crate) fn schema_record(&self, change: &SchemaChange<'_>) -> Option<Draft> {
        let is_relation = matches!(change.kind, ObjectKind::Table | ObjectKind::View);
        let mut names = std::iter::once(change.name).chain(change.new_name);
        let is_covered = !is_relation || names.all(|name| self.covers(name));
        let statement = (STATEMENT_KEY, ValueRef::Text(change.sql.as_bytes()));
        (self.mode().keeps_schema() && is_covered).then(|| Draft {
            operation: change.operation,
            id: Value::Text(change.name.into()),
            before: Value::Null,
            after: image::encode(std::iter::once(statement)),
        })
    }
}

/// A consumer knows a row by its declared key, also if the table keeps it under a hidden rowid.
fn keeps_primary_key(table: &Table, before: &[Value], after: &[Value]) -> bool {
    let mut columns = table.columns.iter().zip(before.iter().zip(after));
    columns.all(|(column, (old, new))| column.primary_key_position == 0 || old == new)
        || planted!(CdcMissesDeclaredKeyChange)
}

fn row_image(table: &Table, row: &[Value]) -> Value {
    image::encode(table.columns.iter().enumerate().map(|(position, column)| {
        let is_rowid = table.rowid_alias == Some(position);
        (column.name.as_str(), row[if is_rowid { table.columns.len() } else { position }].as_ref())
    }))
}
