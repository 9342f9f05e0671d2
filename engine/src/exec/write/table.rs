//! Finding and reading rows by their keys.

use smallvec::SmallVec;

use crate::catalog::{Column, Table};
use crate::plan::write::Layout;
use crate::storage::record::Fields;
use crate::storage::{IndexCursor, Pager, Seek, TableCursor};
use crate::value::Affinity;
use crate::{Error, Result, Value, ValueRef};

/// Values to seek by. The usual ones need no allocation.
pub(super) type Key<'v> = SmallVec<[ValueRef<'v>; 6]>;

/// The values of a row's [`Layout::key`].
pub(super) type OwnedKey = SmallVec<[Value; 2]>;

/// A cursor for each tree of a table.
pub(super) struct Cursors {
    rows: TableCursor,
    indexes: Vec<IndexCursor>,
}

impl Cursors {
    pub(super) fn new(layout: &Layout) -> Self {
        let indexes = layout.table.indexes.iter();
        let indexes = indexes.map(|index| IndexCursor::new(index.root, index.order.clone()));
        Self { rows: TableCursor::new(layout.table.root), indexes: indexes.collect() }
    }
}

pub(super) struct OpenTable<'p> {
    pub layout: &'p Layout,
    /// Unused in a WITHOUT ROWID table.
    pub rows: &'p mut TableCursor,
    pub indexes: &'p mut [IndexCursor],
    /// Whether its changes go to the change log.
    pub is_logged: bool,
}

impl<'p> OpenTable<'p> {
    pub(super) fn new(layout: &'p Layout, Cursors { rows, indexes }: &'p mut Cursors) -> Self {
        Self { layout, rows, indexes, is_logged: false }
    }

    /// `cursors` is empty, or what an earlier call for the same layouts has left.
    pub(super) fn all(layouts: &'p [Layout], cursors: &'p mut Vec<Cursors>) -> Vec<Self> {
        if cursors.is_empty() {
            *cursors = layouts.iter().map(Cursors::new).collect();
        }
        layouts.iter().zip(cursors).map(|(layout, cursors)| Self::new(layout, cursors)).collect()
    }

    pub(super) fn key_of<'v>(&self, row: &'v [Value]) -> Key<'v> {
        self.layout.key.iter().map(|&slot| row[slot].as_ref()).collect()
    }

    /// Moves to the row with that key, if there is one.
    pub(super) fn seek(&mut self, pager: &mut Pager, key: &[ValueRef<'_>]) -> Result<bool> {
        match (self.layout.clustered, key) {
            (Some(index), _) => self.indexes[index].seek(pager, key, Seek::Equal),
            (None, &[ValueRef::Integer(rowid)]) => self.rows.seek(pager, rowid, Seek::Equal),
            (None, _) => Ok(false),
        }
    }

    /// Moves to the row that has the same key as `row`, if there is one.
    #[inline]
    pub(super) fn seek_key_of(&mut self, pager: &mut Pager, row: &[Value]) -> Result<bool> {
        match (self.layout.clustered, &row[self.layout.rowid_slot()]) {
            (None, &Value::Integer(rowid)) => self.rows.seek(pager, rowid, Seek::Equal),
            _ => self.seek(pager, &self.key_of(row)),
        }
    }

    /// Moves to the first row, or else to the next.
    pub(super) fn advance(&mut self, pager: &mut Pager, is_first: bool) -> Result<bool> {
        match (self.layout.clustered, is_first) {
            (Some(index), true) => self.indexes[index].first(pager),
            (Some(index), false) => self.indexes[index].next(pager),
            (None, true) => self.rows.first(pager),
            (None, false) => self.rows.next(pager),
        }
    }

    #[inline]
    fn record(&mut self, pager: &mut Pager) -> Result<&[u8]> {
        match self.layout.clustered {
            Some(index) => Ok(self.indexes[index].record()),
            None => self.rows.record(pager),
        }
    }

    /// One slot of the current row, other than a VIRTUAL column.
    pub(super) fn slot(&mut self, pager: &mut Pager, slot: usize) -> Result<ValueRef<'_>> {
        let layout = self.layout;
        let Some(column) = layout.table.columns.get(slot) else {
            let has_rowid = layout.clustered.is_none();
            return Ok(if has_rowid {
                ValueRef::Integer(self.rows.rowid())
            } else {
                ValueRef::Null
            });
        };
        debug_assert!(!column.is_virtual());
        let field = Fields::new(self.record(pager)?)?.nth(column.record_position);
        Ok(column_value(column, field.transpose()?))
    }

    /// Reads the rest of the row whose key is in `row`, and returns whether it exists.
    pub(super) fn load(&mut self, pager: &mut Pager, row: &mut [Value]) -> Result<bool> {
        if !self.seek_key_of(pager, row)? {
            return Ok(false);
        }
        let layout = self.layout;
        let table: &Table = &layout.table;
        let mut fields = Fields::new(self.record(pager)?)?;
        let own_fields = layout.clustered.map(|index| &table.indexes[index].columns);
        for position in 0..own_fields.map_or(table.columns.len(), |fields| fields.len()) {
            let Some(column) = own_fields.map_or(Some(position), |it| it[position].column()) else {
                continue;
            };
            if table.columns[column].is_virtual() {
                continue;
            }
            row[column].assign(column_value(&table.columns[column], fields.next().transpose()?));
        }
        if let Some(alias) = table.rowid_alias {
            row[alias] = Value::Null;
        }
        Ok(true)
    }

    /// The key of the row that an index's cursor points to.
    pub(super) fn locate(&self, index: usize) -> Result<OwnedKey> {
        let fields = Fields::new(self.indexes[index].record())?;
        let field = |&position: &usize| match fields.clone().nth(position) {
            Some(field) => field.map(Value::from),
            None => Err(Error::corrupt("an index entry is too short")),
        };
        self.layout.locators[index].iter().map(field).collect()
    }

    /// The key of the current row.
    pub(super) fn current_key(&self) -> Result<OwnedKey> {
        match self.layout.clustered {
            Some(index) => self.locate(index),
            None => Ok(std::iter::once(Value::Integer(self.rows.rowid())).collect()),
        }
    }

    /// Whether `key` finds the row whose image is `row`.
    pub(super) fn is_key_of(&self, key: &[Value], row: &[Value]) -> bool {
        let Some(index) = self.layout.clustered else {
            return key[0] == row[self.layout.rowid_slot()];
        };
        let order = &self.layout.table.indexes[index].order;
        let mut pairs = key.iter().zip(&self.layout.key).enumerate();
        pairs.all(|(field, (value, &slot))| {
            order.compare_field(field, value.as_ref(), row[slot].as_ref()).is_eq()
        })
    }

    pub(super) fn set_key(&self, key: OwnedKey, row: &mut [Value]) {
        key.into_iter().zip(&self.layout.key).for_each(|(value, &slot)| row[slot] = value);
    }
}

/// A record may be older than the column, and may hold a whole real as an integer.
#[inline(always)]
pub(crate) fn column_value<'v>(column: &'v Column, field: Option<ValueRef<'v>>) -> ValueRef<'v> {
    match field {
        None => column.missing_value.as_ref(),
        Some(ValueRef::Integer(whole)) if column.affinity == Affinity::Real => {
            ValueRef::Real(whole as f64)
        }
        Some(value) => value,
    }
}

#[cold]
pub(super) fn entry_without_row() -> Error {
    Error::corrupt("an index has an entry for a row that is missing")
}
