//! Reading a table's rows into registers.

use std::sync::Arc;

use super::Rows;
use super::index_walk::IndexWalk;
use super::rowid_walk::RowidWalk;
use crate::exec::frame::with_slice;
use crate::exec::{Context, Frame};
use crate::plan::node::{Count, Field, Scan, Stage};
use crate::storage::record::Fields;
use crate::storage::{IndexCursor, Pager, Seek, TableCursor};
use crate::{Error, Result, Value, ValueRef};

pub(super) fn open(plan: &Arc<Scan>) -> Box<dyn Rows> {
    let Some(index) = &plan.index else {
        let cursor = TableCursor::new(plan.table.root);
        return Box::new(TableScan {
            plan: plan.clone(),
            cursor,
            walk: RowidWalk::default(),
            is_started: false,
            has_found: false,
        });
    };
    let rows = match plan.table.indexes.iter().find(|index| index.is_table) {
        _ if plan.row_key.is_empty() => RowTree::Unread,
        Some(own) => RowTree::Keyed(IndexCursor::new(own.root, own.order.clone())),
        None => RowTree::Rowids(TableCursor::new(plan.table.root)),
    };
    Box::new(IndexScan {
        plan: plan.clone(),
        cursor: IndexCursor::new(index.root, index.order.clone()),
        walk: IndexWalk::new(plan, index.order.clone()),
        rows,
        is_started: false,
        has_found: false,
    })
}

fn goes_backwards(plan: &Scan, context: &Context<'_>) -> bool {
    plan.backwards.unwrap_or(context.settings.reverse_unordered_selects)
}

#[inline(always)]
fn load_fields(fields: &[Field], record: &[u8], frame: &mut Frame) -> Result<()> {
    if fields.is_empty() { Ok(()) } else { decode_fields(fields, record, frame) }
}

fn decode_fields(fields: &[Field], record: &[u8], frame: &mut Frame) -> Result<()> {
    let mut stored = Fields::new(record)?;
    let mut position = 0;
    for field in fields {
        let target = &mut frame[field.register];
        match stored.nth(field.position - position).transpose()? {
            Some(ValueRef::Integer(whole)) if field.is_real => {
                target.assign(ValueRef::Real(whole as f64))
            }
            Some(value) => target.assign(value),
            None => target.clone_from(&field.missing_value),
        }
        position = field.position + 1;
    }
    Ok(())
}

/// Reads a row's overflow pages only if a wanted field reaches into them.
#[inline(always)]
fn load_row(
    stage: &Stage,
    cursor: &mut TableCursor,
    pager: &mut Pager,
    frame: &mut Frame,
) -> Result<()> {
    if let Some(register) = stage.rowid {
        frame[register].assign(ValueRef::Integer(cursor.rowid()));
    }
    if stage.fields.is_empty() {
        return Ok(());
    }
    match decode_fields(&stage.fields, cursor.record_prefix(), frame) {
        Err(_) if !cursor.has_whole_record() => {
            decode_fields(&stage.fields, cursor.record(pager)?, frame)
        }
        result => result,
    }
}

struct TableScan {
    plan: Arc<Scan>,
    cursor: TableCursor,
    walk: RowidWalk,
    is_started: bool,
    has_found: bool,
}

impl Rows for TableScan {
    fn rewind(&mut self) {
        (self.is_started, self.has_found) = (false, false);
    }

    fn is_always_empty(&mut self, context: &mut Context<'_>) -> Result<bool> {
        Ok(!self.has_found && !self.cursor.first(context.pager_of(self.plan.table.database))?)
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        let Self { plan, cursor, walk, is_started, has_found } = self;
        loop {
            context.check_interrupt()?;
            let found = match std::mem::replace(is_started, true) {
                true => walk.advance(cursor, context.pager_of(plan.table.database))?,
                false => walk.start(plan, goes_backwards(plan, context), cursor, frame, context)?,
            };
            if !found {
                return Ok(false);
            }
            *has_found = true;
            load_row(&plan.early, cursor, context.pager_of(plan.table.database), frame)?;
            frame.compute(&plan.early.computed, context)?;
            if frame.all_true(&plan.early.filters, context)? {
                load_row(&plan.late, cursor, context.pager_of(plan.table.database), frame)?;
                frame.compute(&plan.late.computed, context)?;
                return Ok(true);
            }
        }
    }
}

struct IndexScan {
    plan: Arc<Scan>,
    cursor: IndexCursor,
    walk: IndexWalk,
    rows: RowTree,
    is_started: bool,
    has_found: bool,
}

/// The table beside an index.
enum RowTree {
    /// The index has all that is needed.
    Unread,
    Rowids(TableCursor),
    Keyed(IndexCursor),
}

impl IndexScan {
    fn load_late(&mut self, frame: &mut Frame, pager: &mut Pager) -> Result<()> {
        let Scan { late, row_key, index, .. } = &*self.plan;
        match &mut self.rows {
            RowTree::Unread => return load_fields(&late.fields, self.cursor.record(), frame),
            RowTree::Rowids(table) => {
                if let Value::Integer(rowid) = frame[row_key[0]]
                    && table.seek(pager, rowid, Seek::Equal)?
                {
                    return load_row(late, table, pager, frame);
                }
            }
            RowTree::Keyed(table) => {
                let key = row_key.iter().map(|&register| frame[register].as_ref());
                if with_slice(key, |key| table.seek(pager, key, Seek::Equal))? {
                    return load_fields(&late.fields, table.record(), frame);
                }
            }
        }
        let name = index.as_ref().map_or("", |index| &index.name);
        Err(Error::corrupt(format!("index {name} has an entry without a row")))
    }
}

impl Rows for IndexScan {
    fn rewind(&mut self) {
        (self.is_started, self.has_found) = (false, false);
    }

    fn is_always_empty(&mut self, context: &mut Context<'_>) -> Result<bool> {
        Ok(!self.has_found && !self.cursor.first(context.pager_of(self.plan.table.database))?)
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        let mut gave_row = self.is_started;
        loop {
            context.check_interrupt()?;
            let Self { plan, cursor, walk, is_started, has_found, .. } = self;
            let found = match std::mem::replace(is_started, true) {
                true => walk.advance(plan, std::mem::take(&mut gave_row), cursor, context)?,
                false => walk.start(plan, goes_backwards(plan, context), cursor, frame, context)?,
            };
            if !found {
                return Ok(false);
            }
            *has_found = true;
            load_fields(&plan.early.fields, cursor.record(), frame)?;
            frame.compute(&plan.early.computed, context)?;
            if frame.all_true(&plan.early.filters, context)? {
                self.load_late(frame, context.pager_of(self.plan.table.database))?;
                frame.compute(&self.plan.late.computed, context)?;
                if frame.all_true(&self.plan.late.filters, context)? {
                    return Ok(true);
                }
            }
        }
    }
}

struct CountRun {
    plan: Arc<Count>,
    is_done: bool,
}

pub(super) fn open_count(plan: &Arc<Count>) -> Box<dyn Rows> {
    Box::new(CountRun { plan: plan.clone(), is_done: false })
}

impl Rows for CountRun {
    fn rewind(&mut self) {
        self.is_done = false;
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        if std::mem::replace(&mut self.is_done, true) {
            return Ok(false);
        }
        frame[self.plan.result] = Value::Integer(
            context.pager_of(self.plan.table.database).count_entries(self.plan.table.root)? as i64,
        );
        Ok(true)
    }
}
