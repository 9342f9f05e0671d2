//! The layout of an index's entries.

use std::sync::Arc;

use super::{Index, IndexColumn, IndexOrigin, IndexSource, Schema, Table};
use crate::limits::MAX_COLUMNS;
use crate::sql::ast::{Conflict, CreateIndex, ExprKind, OrderingTerm};
use crate::storage::record::KeyColumn;
use crate::storage::{KeyOrder, PageNumber};
use crate::value::Collation;
use crate::{Error, Result};

/// The name of a table's `number`th index, from 1, that a constraint has made.
pub(crate) fn automatic_index_name(table: &str, number: usize) -> String {
    format!("sqlite_autoindex_{table}_{number}")
}

pub(crate) fn no_such_collation(name: &str) -> String {
    format!("no such collation sequence: {name}")
}

impl Index {
    /// Lays out the index of a CREATE INDEX. It has no root yet, and the names in its expressions
    /// are not checked.
    pub(crate) fn define(create: &CreateIndex, table: &Table, schema: &Schema) -> Result<Self> {
        let mut key = IndexColumn::from_terms(table, &create.columns)?;
        key.iter_mut().for_each(|field| field.descending &= !schema.ignores_descending);
        let mut index = Self {
            unique: create.unique,
            filter: create.filter.clone(),
            ..Self::on(create.name.name.text.to_string(), table, key)
        };
        index.complete(table.primary_key().map(Arc::as_ref).filter(|key| key.is_table), schema);
        Ok(index)
    }

    /// A plain index that has only its key so far.
    pub(super) fn on(name: String, table: &Table, key: Vec<IndexColumn>) -> Self {
        Self {
            name,
            table: table.name.clone(),
            root: PageNumber(0),
            key_length: key.len(),
            columns: key,
            order: Arc::default(),
            unique: false,
            conflict: None,
            origin: IndexOrigin::CreateIndex,
            is_table: false,
            filter: None,
            unsupported: None,
            statistics: Vec::new(),
        }
    }

    /// Turns a primary key into the WITHOUT ROWID table that it is the key of.
    pub(super) fn become_table(&mut self, table: &Table) {
        self.is_table = true;
        for field in std::mem::take(&mut self.columns) {
            if !self.columns.iter().any(|known| known.repeats(&field)) {
                self.columns.push(field);
            }
        }
        self.key_length = self.columns.len();
        for position in 0..table.columns.len() {
            if self.field_of(position).is_none() && !table.columns[position].is_virtual() {
                self.columns.push(IndexColumn::of(table, position, false));
            }
        }
    }

    /// Appends the fields that find the row, given the key of a WITHOUT ROWID table.
    pub(super) fn complete(&mut self, table_key: Option<&Index>, schema: &Schema) {
        let Some(table_key) = table_key else {
            self.columns.push(IndexColumn::new(IndexSource::Rowid, None, false));
            return self.order_by(self.columns.len(), schema);
        };
        if self.is_table {
            return self.order_by(self.key_length, schema);
        }
        for field in table_key.key() {
            if !self.key().iter().any(|known| known.repeats(field)) {
                // In SQLite's files these fields ascend in the index of a UNIQUE constraint.
                let descending = field.descending && self.origin == IndexOrigin::CreateIndex;
                self.columns.push(IndexColumn { descending, ..field.clone() });
            }
        }
        self.order_by(self.columns.len(), schema);
    }

    fn order_by(&mut self, field_count: usize, schema: &Schema) {
        for field in &mut self.columns {
            field.collation = schema.collations.find(&field.collation_name);
        }
        let unknown = self.columns[..field_count].iter().find(|it| it.collation.is_unknown());
        self.unsupported = unknown.map(|field| no_such_collation(&field.collation_name));
        let columns = self.columns[..field_count].iter();
        let columns = columns.map(|field| KeyColumn {
            collation: field.collation.in_file(schema.encoding),
            descending: field.descending,
        });
        self.order = Arc::new(KeyOrder { columns: columns.collect() });
    }
}

impl IndexColumn {
    /// The collation is looked up when its index is complete.
    fn new(source: IndexSource, collation_name: Option<&str>, descending: bool) -> Self {
        let collation_name = collation_name.unwrap_or(Collation::Binary.name()).to_owned();
        Self { source, collation: Collation::Binary, collation_name, descending }
    }

    /// A column of the table, with its own collation.
    pub(super) fn of(table: &Table, position: usize, descending: bool) -> Self {
        let collation_name = table.columns[position].collation_name.as_deref();
        Self::new(IndexSource::Column(position), collation_name, descending)
    }

    pub(super) fn from_terms(table: &Table, terms: &[OrderingTerm]) -> Result<Vec<Self>> {
        if terms.len() > MAX_COLUMNS {
            return Err(Error::sql("too many columns in index"));
        }
        let field = |term: &OrderingTerm| {
            let (expr, written) = term.expr.without_collation();
            let written = written.map(|name| name.text.as_str());
            match table.column_of_term(term) {
                Some(position) => {
                    let collation = written.or(table.columns[position].collation_name.as_deref());
                    Self::new(IndexSource::Column(position), collation, term.descending)
                }
                None => Self::new(IndexSource::Expr(expr.clone()), written, term.descending),
            }
        };
        Ok(terms.iter().map(field).collect())
    }

    /// Whether both are one column under one collation.
    pub(super) fn repeats(&self, other: &Self) -> bool {
        self.column().is_some()
            && self.column() == other.column()
            && self.collation_name.eq_ignore_ascii_case(&other.collation_name)
    }
}

impl Table {
    /// The column that a term of an index or key consists of.
    pub(super) fn column_of_term(&self, term: &OrderingTerm) -> Option<usize> {
        match &term.expr.without_collation().0.kind {
            ExprKind::Column(name) if name.table.is_none() => {
                self.column_position(&name.column.text)
            }
            _ => None,
        }
    }

    /// Puts a new index in its place among the others.
    pub(super) fn attach(&mut self, index: Arc<Index>) {
        if index.unsupported.is_some() {
            return self.unusable_indexes.push(index);
        }
        self.indexes.insert(0, index);
        self.sort_indexes();
    }

    /// An index that replaces rows comes last, so that nothing is deleted before another refuses.
    pub(super) fn sort_indexes(&mut self) {
        self.indexes.sort_by_key(|index| index.conflict == Some(Conflict::Replace));
    }
}
