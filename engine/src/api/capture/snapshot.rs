//! What a database holds at one position of its change log.

use std::sync::Arc;

use super::extent::Extent;
use super::{Change, Image};
use crate::catalog::{Entry, Table};
use crate::change::{hidden_rowid, is_log, primary_key_places, row_id};
use crate::exec::ddl::is_internal;
use crate::sql::ast::ObjectKind;
use crate::sql::quote_name;
use crate::storage::TransactionState;
use crate::{Connection, Error, ErrorCode, Result, Statement, Value};

/// The schema and then the rows of a database, as the changes that would make them. It holds its
/// connection's snapshot until it is dropped, and ends after an error.
///
/// SQLite's own tables and all change logs are left out.
#[derive(Debug)]
pub struct Snapshot<'connection> {
    connection: &'connection Connection,
    position: i64,
    /// Those that are still to come, the next one last.
    definitions: Vec<Change>,
    /// Likewise.
    tables: Vec<Arc<Table>>,
    scan: Option<(Arc<Table>, Statement<'connection>)>,
    _pinned: Statement<'connection>,
}

impl Connection {
    /// Reads the whole database, for a consumer that can't begin with the first record of `log`.
    /// The changes after [`Snapshot::position`] continue it, with no gap and no repeat.
    ///
    /// Like [`Self::captured_changes`], it gives out nothing that a crash could take back. So it
    /// fails in a transaction that writes.
    pub fn captured_snapshot(&mut self, log: &str) -> Result<Snapshot<'_>> {
        let pinned = self.pin_snapshot()?;
        let (extent, entries, schema) = self.session.borrow_mut().read(|context| {
            if context.pager.state() == TransactionState::Write {
                let message = "cannot take a snapshot within a transaction that writes";
                return Err(Error::new(ErrorCode::Misuse, message));
            }
            let extent = Extent::of(context, log, 0)?;
            context.pager.make_snapshot_durable()?;
            Ok((extent, Entry::read_all(context.pager)?, Arc::clone(context.schema)))
        })?;
        let (mut definitions, mut tables) = (Vec::new(), Vec::new());
        for Entry { kind, name, table, sql, .. } in entries.into_iter().rev() {
            let table = schema.table(&table);
            if table.is_some_and(|table| is_internal(&table.name) || is_log(table)) {
                continue;
            }
            tables.extend(table.filter(|_| kind == ObjectKind::Table).cloned());
            definitions.extend(sql.map(|sql| Change::Schema { name, sql }));
        }
        let position = extent.newest;
        Ok(Snapshot {
            connection: self,
            position,
            definitions,
            tables,
            scan: None,
            _pinned: pinned,
        })
    }
}

impl Snapshot<'_> {
    /// The id of the last record whose change it includes, or 0.
    pub fn position(&self) -> i64 {
        self.position
    }

    /// Leaves out the rows of the tables whose name isn't `wanted`.
    pub fn retain_tables(&mut self, mut wanted: impl FnMut(&str) -> bool) {
        self.tables.retain(|table| wanted(&table.name));
    }

    fn next_row(&mut self) -> Result<Option<Change>> {
        loop {
            if let Some((table, rows)) = &mut self.scan
                && let Some(row) = rows.step()?
            {
                return Ok(Some(insertion(table, row.values())));
            }
            self.scan = None;
            let Some(table) = self.tables.pop() else { return Ok(None) };
            table.require_readable().map_err(|error| {
                Error::sql(format!("cannot take a snapshot of {}: {error}", table.name))
            })?;
            let (rowid, name) = (hidden_rowid(&table).unwrap_or("NULL"), quote_name(&table.name));
            let rows = self.connection.prepare(&format!("SELECT *, {rowid} FROM {name}"))?;
            self.scan = Some((table, rows));
        }
    }
}

impl Iterator for Snapshot<'_> {
    type Item = Result<Change>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(definition) = self.definitions.pop() {
            return Some(Ok(definition));
        }
        self.next_row().inspect_err(|_| (self.scan, self.tables) = (None, Vec::new())).transpose()
    }
}

/// `row` has each column, and then the hidden rowid or NULL.
fn insertion(table: &Table, row: &[Value]) -> Change {
    let key = if table.without_rowid {
        row_id(&primary_key_places(table), row)
    } else {
        row[table.rowid_alias.unwrap_or(table.columns.len())].clone()
    };
    let names = table.columns.iter().map(|column| column.name.as_str());
    let after: Image = names.zip(row.iter().cloned()).collect();
    Change::row(table.name.clone(), Some(table), key, None, Some(after))
}
