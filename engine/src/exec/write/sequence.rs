//! Choosing rowids, and the AUTOINCREMENT counters in `sqlite_sequence`.
//!
//! As in SQLite, a statement reads its counters before its first row and writes them after its
//! last. So one that ends early under OR FAIL keeps its rows, but not its counters.

use super::change::encode;
use super::writer::Writer;
use crate::catalog::{DatabaseId, SEQUENCE_TABLE, Table};
use crate::change::RowChange;
use crate::exec::record;
use crate::exec::{Context, Focus};
use crate::plan::write::Insert;
use crate::storage::record::Fields;
use crate::storage::{Pager, Seek, TableCursor};
use crate::unsafety::UnsafeReason;
use crate::{Error, ErrorCode, Result, Value, ValueRef};

/// How many random rowids are tried before a table counts as full.
const RANDOM_ATTEMPTS: usize = 100;

#[derive(Clone, Copy, Default)]
pub(super) struct Sequence {
    /// The largest rowid that the table has been given.
    largest: i64,
    /// The rowid and the value of its row in `sqlite_sequence`.
    stored: Option<(i64, i64)>,
}

impl Writer<'_, '_> {
    /// The rowid of a new row: the one that was `given`, or else a free one.
    pub(super) fn take_rowid(&mut self, insert: &Insert, given: Option<i64>) -> Result<i64> {
        if given.is_none() && insert.feed.has_any_order() {
            self.context.encounters.note(UnsafeReason::GeneratedKeys);
        }
        let (rows, context) = (&mut *self.tables[insert.table].rows, &mut *self.context);
        let Some(sequence) = insert.sequence.map(|sequence| &mut self.sequences[sequence]) else {
            return given.map_or_else(|| free_rowid(rows, context), Ok);
        };
        let rowid = match given {
            Some(rowid) => Some(rowid),
            None => last_rowid(rows, context.pager)?.max(sequence.largest).checked_add(1),
        };
        let Some(rowid) = rowid else {
            self.recovery = self.recovery_from_excess();
            return Err(ErrorCode::Full.into());
        };
        sequence.largest = sequence.largest.max(rowid);
        Ok(rowid)
    }

    pub(super) fn read_sequences(&mut self) -> Result<()> {
        for &table in &self.plan.sequences {
            let table = &self.plan.tables[table].table;
            let name = ValueRef::Text(table.name.as_bytes());
            let stored = self.context.within(table.database, |context| {
                find_counter(open_counters(self.counters, context)?, context.pager, name)
            })?;
            self.sequences.push(Sequence { largest: stored.map_or(0, |(_, value)| value), stored });
        }
        Ok(())
    }

    pub(super) fn write_sequences(&mut self) -> Result<()> {
        for (&table, sequence) in self.plan.sequences.iter().zip(&self.sequences).rev() {
            if sequence.stored.is_some_and(|(_, value)| value >= sequence.largest) {
                continue;
            }
            let table = &self.plan.tables[table].table;
            self.context.within(table.database, |context| {
                let counters = open_counters(self.counters, context)?;
                let rowid = match sequence.stored {
                    Some((rowid, _)) => rowid,
                    None => free_rowid(counters, context)?,
                };
                let fields =
                    [ValueRef::Text(table.name.as_bytes()), ValueRef::Integer(sequence.largest)];
                counters.insert(context.pager, rowid, encode(fields.into_iter(), self.record)?)?;
                replicate_counter(context, fields, rowid, sequence.stored.is_some())
            })?;
        }
        Ok(())
    }
}

/// The largest rowid that an AUTOINCREMENT table has held, or 0.
pub(crate) fn largest_rowid_given(context: &mut Context<'_>, table: &Table) -> Result<i64> {
    let (mut cursor, name) = (None, ValueRef::Text(table.name.as_bytes()));
    let counter = find_counter(open_counters(&mut cursor, context)?, context.pager, name)?;
    let last = last_rowid(&mut TableCursor::new(table.root), context.pager)?;
    Ok(counter.map_or(0, |(_, value)| value).max(last))
}

/// `sqlite_sequence` can have no index or trigger and is never captured, so a cursor will do.
fn open_counters<'a>(
    cursor: &'a mut Option<Box<(DatabaseId, TableCursor)>>,
    context: &Context<'_>,
) -> Result<&'a mut TableCursor> {
    cursor.take_if(|open| open.0 != context.database);
    if let Some(open) = cursor {
        return Ok(&mut open.1);
    }
    let table = context.schema.table(SEQUENCE_TABLE);
    let table = table.ok_or_else(|| Error::corrupt("sqlite_sequence is missing"))?;
    Ok(&mut cursor.insert(Box::new((context.database, TableCursor::new(table.root)))).1)
}

fn replicate_counter(
    context: &mut Context<'_>,
    [name, value]: [ValueRef<'_>; 2],
    rowid: i64,
    existed: bool,
) -> Result<()> {
    if context.write.recorder.is_none() {
        return Ok(());
    }
    let image = [name.into(), value.into(), Value::Integer(rowid)];
    // Of the row as it was, the log takes only the key.
    let change = RowChange { key: &[2], before: existed.then_some(&image), after: Some(&image) };
    record::row_changed(context, SEQUENCE_TABLE, change)
}

fn find_counter(
    counters: &mut TableCursor,
    pager: &mut Pager,
    name: ValueRef<'_>,
) -> Result<Option<(i64, i64)>> {
    let mut is_on_row = counters.first(pager)?;
    while is_on_row {
        let rowid = counters.rowid();
        let mut fields = Fields::new(counters.record(pager)?)?;
        if fields.next().transpose()? == Some(name) {
            return Ok(Some((rowid, fields.next().transpose()?.map_or(0, ValueRef::to_integer))));
        }
        is_on_row = counters.next(pager)?;
    }
    Ok(None)
}

/// 0 for an empty table.
fn last_rowid(rows: &mut TableCursor, pager: &mut Pager) -> Result<i64> {
    Ok(if rows.last(pager)? { rows.rowid() } else { 0 })
}

/// One more than the last rowid, or a random one if there is no larger.
fn free_rowid(rows: &mut TableCursor, context: &mut Context<'_>) -> Result<i64> {
    if let Some(next) = last_rowid(rows, context.pager)?.checked_add(1) {
        return Ok(next);
    }
    for _ in 0..RANDOM_ATTEMPTS {
        let rowid = context.write.logged_rowids.pop_front().unwrap_or_else(|| {
            let mut bytes = [0; 8];
            context.io().fill_random(&mut bytes);
            (i64::from_le_bytes(bytes) & (i64::MAX >> 1)) + 1
        });
        if !rows.seek(context.pager, rowid, Seek::Equal)? {
            record::rowid_drawn(context, rowid);
            return Ok(rowid);
        }
    }
    Err(ErrorCode::Full.into())
}
