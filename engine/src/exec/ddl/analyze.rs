//! ANALYZE.
//!
//! `sqlite_stat1` gets the rows that SQLite would give it. `sqlite_stat4` is only made, for the dumps
//! that fill it, and loses its samples, which would be stale.

use std::sync::Arc;

use super::create::{Create, refuse};
use super::{advance_cookie, is_internal, rows};
use crate::catalog::{Catalog, DatabaseId, Index, STATISTICS_TABLE, Schema, Table};
use crate::change::RowChange;
use crate::exec::Context;
use crate::exec::record as log;
use crate::sql::ast::{ObjectKind, QualifiedName};
use crate::storage::record::{self, Fields};
use crate::storage::{IndexCursor, TableCursor};
use crate::{Error, ErrorCode, Result, Value};

/// SQLite's tables of statistics, with their columns.
const STATISTICS: [(&str, &str); 2] =
    [(STATISTICS_TABLE, "tbl,idx,stat"), ("sqlite_stat4", "tbl,idx,neq,nlt,ndlt,sample")];

/// What to gather statistics on.
pub(crate) enum Analyze {
    Database,
    Table(String),
    Index(Arc<Index>),
}

/// Without a name, it is every database but `temp`.
pub(super) fn plan(
    catalog: Catalog<'_>,
    name: Option<&QualifiedName>,
) -> Result<Vec<(DatabaseId, Analyze)>> {
    let Some(name) = name else {
        let databases = catalog.all().map(|(_, schema)| (schema.database(), Analyze::Database));
        return Ok(databases.filter(|(database, _)| *database != DatabaseId::TEMP).collect());
    };
    if let Some(database) = &name.schema {
        catalog.require(database)?;
    } else if let Some(schema) = catalog.find(&name.name.text) {
        return Ok(vec![(schema.database(), Analyze::Database)]);
    }
    let index = |schema: &Schema, bare: &str| {
        Some((schema.database(), Analyze::Index(schema.index(bare)?.clone())))
    };
    let table = || {
        catalog.find_relation(name).map(|it| (it.database(), Analyze::Table(it.name().to_owned())))
    };
    let found = catalog.search(name, index).or_else(table);
    Ok(vec![found.ok_or_else(|| Error::sql(format!("no such table: {name}")))?])
}

impl Analyze {
    /// The replication log gets the statement for the tables that it makes, and the statistics as
    /// rows. So a replica gathers none itself.
    pub(super) fn apply(&self, context: &mut Context<'_>) -> Result<()> {
        let mut missing = STATISTICS.to_vec();
        missing.retain(|(name, _)| context.schema.table(name).is_none());
        for (name, columns) in &missing {
            Create::internal_table(name, columns).apply(context)?;
        }
        if !missing.is_empty() {
            advance_cookie(context)?;
            log::schema_changed(context)?;
        }
        if context.write.is_replaying {
            return Ok(());
        }
        let schema = context.schema.clone();
        for table in STATISTICS.iter().filter_map(|(name, _)| schema.table(name)) {
            self.delete_rows(context, table)?;
        }
        let mut tables: Vec<_> = schema.tables().filter(|table| self.covers(table)).collect();
        tables.sort_by_key(|table| std::cmp::Reverse(table.entry));
        tables.into_iter().try_for_each(|table| self.gather(context, table))?;
        Arc::make_mut(context.schema).load_statistics(context.pager)
    }

    fn covers(&self, table: &Table) -> bool {
        !is_internal(&table.name)
            && !table.is_virtual()
            && match self {
                Self::Database => true,
                Self::Table(name) => *name == table.name,
                Self::Index(index) => index.table == table.name,
            }
    }

    fn delete_rows(&self, context: &mut Context<'_>, statistics: &Table) -> Result<()> {
        if statistics.without_rowid || !statistics.indexes.is_empty() {
            return Err(Error::corrupt(format!("{} has the wrong columns", statistics.name)));
        }
        let [mut reader, mut writer] = [(); 2].map(|()| TableCursor::new(statistics.root));
        let mut on_row = reader.first(context.pager)?;
        while on_row {
            let mut row = record::decode(reader.record(context.pager)?)?;
            row.resize(statistics.columns.len(), Value::Null);
            let is_covered = match self {
                Self::Database => true,
                Self::Table(name) => row.first() == Some(&name.as_str().into()),
                Self::Index(index) => row.get(1) == Some(&index.name.as_str().into()),
            };
            if is_covered {
                writer.delete(context.pager, reader.rowid())?;
                row.push(reader.rowid().into());
                let change = RowChange { key: &[row.len() - 1], before: Some(&row), after: None };
                log::row_changed(context, &statistics.name, change)?;
            }
            on_row = reader.next(context.pager)?;
        }
        Ok(())
    }

    fn gather(&self, context: &mut Context<'_>, table: &Table) -> Result<()> {
        let only = if let Self::Index(index) = self { Some(&index.name) } else { None };
        let indexes = || table.unusable_indexes.iter().chain(&table.indexes);
        for index in indexes().filter(|index| only.is_none_or(|name| *name == index.name)) {
            let counts = summary(context, index)?;
            if counts[0] > 0 || index.filter.is_some() {
                let name = if index.is_table { &table.name } else { &index.name };
                add_summary(context, table, Some(name), &counts)?;
            }
        }
        if only.is_none() && indexes().all(|index| index.filter.is_some()) {
            match context.pager.count_entries(table.root)? {
                0 => {}
                count => add_summary(context, table, None, &[count])?,
            }
        }
        Ok(())
    }
}

/// The number of entries; then, for each prefix of the key, how many share one value on average.
fn summary(context: &mut Context<'_>, index: &Index) -> Result<Vec<u64>> {
    refuse(&index.unsupported)?;
    let mut cursor = IndexCursor::new(index.root, index.order.clone());
    let (mut entries, mut distinct, mut previous) = (0, vec![1; index.key_length], Vec::new());
    let mut on_entry = cursor.first(context.pager)?;
    while on_entry {
        context.check_interrupt()?;
        if entries > 0 {
            let pairs = Fields::new(&previous)?.zip(Fields::new(cursor.record())?);
            for (position, (old, new)) in pairs.take(index.key_length).enumerate() {
                if index.order.compare_field(position, old?, new?).is_ne() {
                    distinct[position..].iter_mut().for_each(|count| *count += 1);
                    break;
                }
            }
        }
        entries += 1;
        cursor.record().clone_into(&mut previous);
        on_entry = cursor.next(context.pager)?;
    }
    // It is rounded up, but a key with at most 10% of repeats counts as unique.
    let average = |distinct: u64| match u64::div_ceil(entries, distinct) {
        2 if entries * 10 <= distinct * 11 => 1,
        average => average,
    };
    Ok([entries].into_iter().chain(distinct.into_iter().map(average)).collect())
}

fn add_summary(
    context: &mut Context<'_>,
    table: &Table,
    index: Option<&str>,
    counts: &[u64],
) -> Result<()> {
    let summaries = context.schema.table(STATISTICS_TABLE).filter(|it| it.columns.len() == 3);
    let summaries =
        summaries.ok_or_else(|| Error::corrupt("sqlite_stat1 has the wrong columns"))?;
    let mut cursor = TableCursor::new(summaries.root);
    let last = if cursor.last(context.pager)? { cursor.rowid() } else { 0 };
    let rowid = last.checked_add(1).ok_or(ErrorCode::Full)?;
    let text = counts.iter().map(u64::to_string).collect::<Vec<_>>().join(" ");
    let row: [Value; 4] = [table.name.as_str().into(), index.into(), text.into(), rowid.into()];
    let mut bytes = Vec::new();
    record::encode(row[..3].iter().map(Value::as_ref), &mut bytes);
    cursor.insert(context.pager, rowid, &bytes)?;
    log::row_changed(
        context,
        STATISTICS_TABLE,
        RowChange { key: &[3], before: None, after: Some(&row) },
    )
}

/// Deletes the statistics on a table or index that is being dropped.
pub(super) fn forget_statistics(
    context: &mut Context<'_>,
    kind: ObjectKind,
    name: &str,
) -> Result<()> {
    let column = match kind {
        ObjectKind::Table => 0,
        ObjectKind::Index => 1,
        ObjectKind::View | ObjectKind::Trigger => return Ok(()),
    };
    STATISTICS
        .iter()
        .try_for_each(|(table, _)| rows::replace_where(context, table, column, name, None))
}
