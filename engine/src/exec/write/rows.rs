//! The life of one row in an INSERT, UPDATE or DELETE.

use std::borrow::Cow;

use super::backlog::RowWork;
use super::change::{Cause, Change, compute_entry};
use super::constraints::{Candidate, Verdict};
use super::writer::{Flow, Writer, copy_row};
use crate::exec::Frame;
use crate::exec::record;
use crate::plan::node::Computed;
use crate::plan::write::{
    Delete, Images, Insert, Reactions, Row, RowDelete, RowUpdate, TableId, Update, ViewWrite,
};
use crate::plan::{Expr, Register};
use crate::{ErrorCode, Result, Value, planted};

/// What BEFORE triggers see of a rowid that is yet to be chosen.
const ROWID_NOT_CHOSEN: i64 = -1;

impl<'w> Writer<'w, '_> {
    pub(super) fn insert(&mut self, frame: &mut Frame, insert: &'w Insert) -> Result<()> {
        if let Some(transfer) = &insert.transfer
            && !self.tables[insert.table].advance(self.context.pager, true)?
        {
            return self.for_each_row(frame, transfer, &mut |writer, frame| {
                writer.insert_row(frame, insert)
            });
        }
        self.for_each_row(frame, &insert.feed, &mut |writer, frame| {
            frame.evaluate_row(fields(&insert.defaults), writer.context)?;
            writer.insert_row(frame, insert)
        })
    }

    /// Inserts the row that is in `insert.new`.
    pub(super) fn insert_row(&mut self, frame: &mut Frame, insert: &'w Insert) -> Result<()> {
        let Insert { table, new, constraints, reactions, .. } = insert;
        let (table, layout) = (*table, self.tables[*table].layout);
        let images = Images { old: None, new: Some(new.slots) };
        let rowid_slot = new.slots.get(layout.rowid_slot());
        let given = if frame[rowid_slot] == Value::Null {
            None
        } else {
            Some(as_rowid(&frame[rowid_slot])?)
        };
        if !reactions.before.is_empty() {
            frame[rowid_slot] = Value::Integer(given.unwrap_or(ROWID_NOT_CHOSEN));
            // An affinity that is applied twice can change a value twice.
            let as_given = frame[new.slots].to_vec();
            self.settle_for_triggers(frame, table, new, constraints)?;
            if self.fire(&reactions.before, frame, images)? == Flow::SkipRow {
                return Ok(());
            }
            frame[new.slots].iter_mut().zip(as_given).for_each(|(slot, value)| *slot = value);
        }
        let rowid = match layout.clustered {
            Some(_) => None,
            None => Some(self.take_rowid(insert, given)?),
        };
        frame[rowid_slot] = rowid.map_or(Value::Null, Value::Integer);

        let candidate =
            Candidate { table, row: new, constraints, old: None, has_fresh_rowid: given.is_none() };
        if self.check_row(frame, candidate)? == Verdict::Skip {
            return Ok(());
        }
        self.count_violations(frame, table, &reactions.foreign_keys, images)?;
        let change =
            Change { table, before: None, after: Some(new), upkeep: None, cause: Cause::Statement };
        self.change_row(frame, change)?;
        if let Some(rowid) = rowid.filter(|_| self.reports_rowids) {
            self.context.counters.last_insert_rowid = rowid;
        }
        self.react(frame, reactions, images)
    }

    pub(super) fn update(&mut self, frame: &mut Frame, update: &'w Update) -> Result<()> {
        let row = &update.row;
        let readers = row.assignments.iter().map(|(_, value)| value);
        let needed = Self::virtual_columns(&row.stored, &row.reactions, readers);
        let outcome = self.for_each_row(frame, &update.feed, &mut |writer, frame| {
            writer.consider_backlog(RowWork::Update(row));
            if writer.load_with(frame, row.table, &row.stored, &needed)? {
                writer.update_row(frame, row, Cause::Statement)?;
            }
            Ok(())
        });
        self.clear_backlog(RowWork::Update(row), outcome)
    }

    /// Updates the row that has been loaded into `update.stored`.
    pub(super) fn update_row(
        &mut self,
        frame: &mut Frame,
        update: &'w RowUpdate,
        cause: Cause,
    ) -> Result<()> {
        let RowUpdate { table, stored, new, constraints, reactions, .. } = update;
        let (table, images) = (*table, Images { old: Some(update.old), new: Some(new.slots) });
        self.prepare_update(frame, update)?;
        if !reactions.before.is_empty() {
            self.settle_for_triggers(frame, table, new, constraints)?;
            if self.fire(&reactions.before, frame, images)? == Flow::SkipRow
                || !self.load(frame, table, stored)?
            {
                return Ok(());
            }
            copy_kept_slots(frame, update);
        }
        let candidate = Candidate {
            table,
            row: new,
            constraints,
            old: Some(update.old),
            has_fresh_rowid: false,
        };
        let upkeep = match self.check_row(frame, candidate)? {
            Verdict::Skip => return Ok(()),
            Verdict::Write => Some(&update.upkeep[..]),
            Verdict::WriteAfterPrograms => {
                if !self.load(frame, table, stored)? {
                    return Ok(());
                }
                new.entries
                    .iter()
                    .try_for_each(|entry| compute_entry(frame, self.context, entry))?;
                None
            }
        };
        self.count_violations(frame, table, &reactions.foreign_keys, images)?;
        self.change_row(
            frame,
            Change { table, before: Some(stored), after: Some(new), upkeep, cause },
        )?;
        self.react(frame, reactions, images)
    }

    /// Fills `old` and `new` from the stored row and the SET.
    fn prepare_update(&mut self, frame: &mut Frame, update: &RowUpdate) -> Result<()> {
        if update.old != update.stored.slots {
            copy_row(frame, update.stored.slots, update.old);
        }
        // The rowid has the last slot, but is worked out first.
        let (columns, rowid) =
            update.assignments.split_at(update.assignments.len() - usize::from(update.sets_rowid));
        for (register, value) in rowid {
            frame[*register] = Value::Integer(as_rowid(&frame.evaluate(value, self.context)?)?);
        }
        frame.evaluate_row(fields(columns), self.context)?;
        copy_kept_slots(frame, update);
        Ok(())
    }

    pub(super) fn delete(&mut self, frame: &mut Frame, delete: &'w Delete) -> Result<()> {
        let is_watched = self.is_logged(delete.row.table) || record::wants_rows(self.context);
        if !delete.clears_table || is_watched || !self.pinned.is_empty() {
            let work = RowWork::Delete(&delete.row);
            let outcome = self.for_each_row(frame, &delete.feed, &mut |writer, frame| {
                writer.consider_backlog(work);
                writer.delete_row(frame, &delete.row, Cause::Statement)
            });
            return self.clear_backlog(work, outcome);
        }
        let table = &self.tables[delete.row.table].layout.table;
        let row_count = self.context.pager.clear_tree(table.root)?;
        self.changes += row_count;
        record::table_cleared(self.context, row_count);
        for index in table.indexes.iter().filter(|index| !index.is_table) {
            self.context.pager.clear_tree(index.root)?;
        }
        Ok(())
    }

    /// Deletes the row whose key is in `delete.stored`, if it is still there.
    pub(super) fn delete_row(
        &mut self,
        frame: &mut Frame,
        delete: &'w RowDelete,
        cause: Cause,
    ) -> Result<()> {
        let RowDelete { table, stored, old, reactions } = delete;
        let (table, images) = (*table, Images { old: Some(*old), new: None });
        let needed = Self::virtual_columns(stored, reactions, []);
        if !self.load_with(frame, table, stored, &needed)? {
            return Ok(());
        }
        if !reactions.before.is_empty() {
            copy_row(frame, stored.slots, *old);
            if self.fire(&reactions.before, frame, images)? == Flow::SkipRow
                || !self.load(frame, table, stored)?
            {
                return Ok(());
            }
        }
        self.count_violations(frame, table, &reactions.foreign_keys, images)?;
        self.change_row(
            frame,
            Change { table, before: Some(stored), after: None, upkeep: None, cause },
        )?;
        if cause == Cause::Displacement && planted!(ReplaceSkipsCascade) {
            return self.fire(&reactions.after, frame, images).map(drop);
        }
        self.react(frame, reactions, images)
    }

    pub(super) fn write_view(&mut self, frame: &mut Frame, write: &'w ViewWrite) -> Result<()> {
        self.for_each_row(frame, &write.feed, &mut |writer, frame| {
            frame.evaluate_row(fields(&write.assignments), writer.context)?;
            for &(register, affinity) in &write.affinities {
                affinity.apply(&mut frame[register]);
            }
            let mut widened = Vec::new();
            for &register in &write.reals {
                if let Value::Integer(whole) = frame[register] {
                    frame[register] = Value::Real(whole as f64);
                    widened.push((register, whole));
                }
            }
            let flow = writer.fire(&write.reactions.before, frame, write.images)?;
            // RETURNING computes with the values as they were given.
            for (register, whole) in widened {
                frame[register] = Value::Integer(whole);
            }
            match flow {
                Flow::Proceed => writer.react(frame, &write.reactions, write.images),
                Flow::SkipRow => Ok(()),
            }
        })
    }

    /// Reads the row whose key is in `row`, and returns whether it exists.
    pub(super) fn load(&mut self, frame: &mut Frame, table: TableId, row: &Row) -> Result<bool> {
        self.load_with(frame, table, row, &row.virtual_columns)
    }

    #[inline]
    fn load_with(
        &mut self,
        frame: &mut Frame,
        table: TableId,
        row: &Row,
        virtual_columns: &[Computed],
    ) -> Result<bool> {
        if !self.tables[table].load(self.context.pager, &mut frame[row.slots])? {
            return Ok(false);
        }
        frame.compute(virtual_columns, self.context)?;
        if virtual_columns.len() < row.virtual_columns.len() && self.is_logged(table) {
            frame.compute_or_clear(&row.virtual_columns, self.context)?;
        }
        Ok(true)
    }

    /// Those of a stored row that must be worked out: all of them, if a program gets to see the row.
    #[inline]
    fn virtual_columns<'r>(
        row: &'r Row,
        reactions: &Reactions,
        readers: impl IntoIterator<Item = &'r Expr>,
    ) -> Cow<'r, [Computed]> {
        match row.virtual_columns.is_empty() || !reactions.are_none() {
            true => Cow::Borrowed(&row.virtual_columns),
            false => Cow::Owned(row.needed_virtual_columns(readers)),
        }
    }
}

fn fields(assignments: &[(Register, Expr)]) -> impl Iterator<Item = (&Expr, Register)> {
    assignments.iter().map(|(register, value)| (value, *register))
}

fn copy_kept_slots(frame: &mut Frame, update: &RowUpdate) {
    for &slot in &update.kept {
        frame.copy(update.stored.slots.get(slot), update.new.slots.get(slot));
    }
}

fn as_rowid(value: &Value) -> Result<i64> {
    value.as_ref().to_exact_integer().ok_or_else(|| ErrorCode::Mismatch.into())
}
