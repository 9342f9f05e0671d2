//! The tree of a table or an index, as a list of records.

use std::sync::Arc;

use crate::Result;
use crate::catalog::{Entry, Schema};
use crate::exec::Context;
use crate::sql::ast::ObjectKind;
use crate::storage::record::Fields;
use crate::storage::{IndexCursor, Pager, TableCursor, TreeKind};

pub(super) enum Tree {
    Table(TableCursor),
    /// Without the collations that it needs, it has no key, and takes its records as they come.
    Index {
        cursor: IndexCursor,
        key_length: Option<usize>,
    },
}

impl Tree {
    /// `None` for a view, a trigger or a virtual table.
    pub(super) fn of(schema: &Schema, entry: &Entry) -> Result<Option<Self>> {
        let index = match (entry.kind, schema.table(&entry.name)) {
            (ObjectKind::Index, _) => schema.index(&entry.name),
            (ObjectKind::Table, Some(table)) if table.without_rowid => table.primary_key(),
            (ObjectKind::Table, Some(table)) if !table.is_virtual() => {
                return Ok(Some(Self::Table(TableCursor::new(table.root))));
            }
            _ => None,
        };
        let Some(index) = index else { return Ok(None) };
        let cursor = IndexCursor::new(index.root, Arc::clone(&index.order));
        let key_length = index.unsupported.is_none().then_some(index.order.columns.len());
        Ok(Some(Self::Index { cursor, key_length }))
    }

    pub(super) fn kind(&self) -> TreeKind {
        match self {
            Self::Table(_) => TreeKind::Table,
            Self::Index { .. } => TreeKind::Index,
        }
    }

    /// Visits each rowid and record, in order. An index's entries have the rowid 0.
    pub(super) fn for_each(
        &mut self,
        context: &mut Context<'_>,
        mut visit: impl FnMut(i64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut is_first = true;
        while self.advance(context.pager, std::mem::take(&mut is_first))? {
            context.check_interrupt()?;
            match self {
                Self::Table(cursor) => visit(cursor.rowid(), cursor.record(context.pager)?)?,
                Self::Index { cursor, .. } => visit(0, cursor.record())?,
            }
        }
        Ok(())
    }

    fn advance(&mut self, pager: &mut Pager, is_first: bool) -> Result<bool> {
        match (self, is_first) {
            (Self::Table(cursor), true) => cursor.first(pager),
            (Self::Table(cursor), false) => cursor.next(pager),
            (Self::Index { cursor, .. }, true) => cursor.first(pager),
            (Self::Index { cursor, .. }, false) => cursor.next(pager),
        }
    }

    pub(super) fn insert(&mut self, pager: &mut Pager, rowid: i64, record: &[u8]) -> Result<()> {
        match self {
            Self::Table(cursor) => cursor.insert(pager, rowid, record),
            Self::Index { cursor, key_length: None } => cursor.append(pager, record),
            Self::Index { cursor, key_length: Some(key_length) } => {
                let key = Fields::new(record)?.take(*key_length).collect::<Result<Vec<_>>>()?;
                cursor.insert(pager, &key, record)
            }
        }
    }
}
