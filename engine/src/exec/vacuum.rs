//! VACUUM: every tree is copied into a new database, which takes the old one's place or is a file
//! of its own.
//!
//! As in SQLite, a table that has neither an INTEGER PRIMARY KEY nor an index gets new rowids, and
//! so does `sqlite_schema`. But logs name rows by their rowids, and those who have read a log hold
//! on to them. So a database with a change log, a source and a replica keep every row as it is.
//! There is then nothing to log, whichever connection runs it.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::Context;
use crate::catalog::{Entry, SEQUENCE_TABLE, Schema, Table};
use crate::change::is_log;
use crate::io::Io;
use crate::sql::ast::ObjectKind;
use crate::storage::{Layout, PageNumber, Pager, TableCursor, TreeCopy};
use crate::{ErrorCode, Result};

/// Needs the write lock, and a transaction to itself.
pub(crate) fn in_place(context: &mut Context<'_>, layout: Layout) -> Result<()> {
    let mut copy = context.pager.begin_replacement(layout)?;
    fill(context, &mut copy, !is_followed(context.schema))?;
    context.pager.replace_pages(copy);
    context.read_schema_again()
}

/// Needs a snapshot. No rowid of a table changes.
pub(crate) fn into_file(
    context: &mut Context<'_>,
    io: Arc<dyn Io>,
    path: &Path,
    layout: Layout,
) -> Result<()> {
    let mut copy = context.pager.begin_copy(io, path, layout)?;
    fill(context, &mut copy, false)?;
    copy.commit(None)
}

/// Whether anyone may know the database's rows by their rowids.
fn is_followed(schema: &Schema) -> bool {
    schema.has_replication_log() || schema.is_replica() || schema.tables().any(|it| is_log(it))
}

fn fill(context: &mut Context<'_>, copy: &mut Pager, renumbers: bool) -> Result<()> {
    let (schema, pager) = (&**context.schema, &mut *context.pager);
    let (mut entries, keeps_schema) = (Entry::read_all(pager)?, is_followed(schema));
    if !keeps_schema {
        entries = in_order_of_creation(entries, schema);
    }
    let (mut rows, mut trees) = (TableCursor::new(PageNumber::SCHEMA_ROOT), Vec::new());
    for (number, entry) in (1..).zip(&entries) {
        let mut root = entry.root;
        if entry.has_tree() {
            root = copy.create_tree(pager.tree_kind(entry.root)?)?;
            trees.push((entry, root));
        }
        let rowid = if keeps_schema { entry.rowid } else { number };
        rows.insert(copy, rowid, &entry.record_with_root(pager, root)?)?;
    }
    let (interrupt, allowance) = (context.interrupt, context.allowance);
    let watch = &|| match interrupt.load(Ordering::Relaxed) || !allowance.take_row() {
        true => Err(ErrorCode::Interrupt.into()),
        false => Ok(()),
    };
    trees.into_iter().try_for_each(|(entry, to)| {
        let renumbers = renumbers && table_of(entry, schema).is_some_and(has_loose_rowids);
        pager.copy_tree(copy, &TreeCopy { from: entry.root, to, renumbers, watch })
    })
}

fn table_of<'s>(entry: &Entry, schema: &'s Schema) -> Option<&'s Table> {
    schema.table(&entry.name).filter(|_| entry.kind == ObjectKind::Table).map(Arc::as_ref)
}

fn has_loose_rowids(table: &Table) -> bool {
    table.rowid_alias.is_none() && table.indexes.is_empty() && table.unusable_indexes.is_empty()
}

/// The rows that creating everything anew would make: the tables with the indexes of their
/// constraints, then the other indexes, and then what has no tree. `sqlite_sequence` comes with the
/// first table that needs it.
fn in_order_of_creation(entries: Vec<Entry>, schema: &Schema) -> Vec<Entry> {
    let first_counted = schema.tables().filter(|it| it.autoincrement).map(|it| it.entry).min();
    let place = |entry: &Entry| match entry.kind {
        _ if !entry.has_tree() => Some((2, 0, entry.rowid)),
        ObjectKind::Index if entry.sql.is_some() => Some((1, 0, entry.rowid)),
        ObjectKind::Index => Some((0, schema.table(&entry.table)?.entry, entry.rowid)),
        _ if entry.name.eq_ignore_ascii_case(SEQUENCE_TABLE) => Some((0, first_counted?, i64::MAX)),
        _ => Some((0, entry.rowid, i64::MIN)),
    };
    let mut placed = Vec::from_iter(entries.into_iter().filter_map(|it| Some((place(&it)?, it))));
    placed.sort_by_key(|(place, _)| *place);
    placed.into_iter().map(|(_, entry)| entry).collect()
}
