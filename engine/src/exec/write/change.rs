//! The one function that changes a row.

use super::table::Key;
use super::writer::Writer;
use crate::catalog::Column;
use crate::change::RowChange;
use crate::exec::record::row_changed;
use crate::exec::{Context, Frame};
use crate::limits::LengthLimit;
use crate::plan::write::{Entry, Row, TableId, Upkeep};
use crate::storage::{IndexCursor, Pager, record};
use crate::value::Affinity;
use crate::{Error, ErrorCode, Result, Value, ValueRef, planted};

/// A change that has passed its constraints.
#[derive(Clone, Copy)]
pub(super) struct Change<'p> {
    pub table: TableId,
    /// The row exactly as it is stored. `None` for an insert.
    pub before: Option<&'p Row>,
    /// With the entries worked out for each index that `upkeep` names. `None` for a delete.
    pub after: Option<&'p Row>,
    /// For an update: which indexes can be passed over. `None` for none.
    pub upkeep: Option<&'p [Upkeep]>,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    Statement,
    Upsert,
    /// The row is in the way of REPLACE. It doesn't count for `changes()`.
    Displacement,
}

impl Writer<'_, '_> {
    /// Changes a row and its entry in every index, counts it, and tells the change stream.
    pub(super) fn change_row(&mut self, frame: &mut Frame, change: Change<'_>) -> Result<()> {
        let Change { table, before, after, upkeep, cause } = change;
        if self.pinned.iter().any(|&(pinned, depth)| pinned == table && depth < self.depth()) {
            return Err(ErrorCode::Constraint.into());
        }
        let layout = self.tables[table].layout;
        let retyped = before.zip(after).filter(|&(old, new)| is_retyped(frame, old, new));
        for index in
            (0..layout.table.indexes.len()).filter(|&index| Some(index) != layout.clustered)
        {
            let is_passed_over = match upkeep.map(|upkeep| upkeep[index]) {
                Some(Upkeep::Untouched) => match retyped {
                    Some((_, new)) => {
                        compute_entry(frame, self.context, &new.entries[index])?;
                        false
                    }
                    None => true,
                },
                Some(Upkeep::RowMoves) => planted!(IndexKeepsOldRowid),
                Some(Upkeep::KeyChanges) => cause == Cause::Upsert && planted!(UpsertSkipsIndexes),
                None => false,
            };
            if !is_passed_over {
                self.change_entry(frame, change, index)?;
            }
        }
        let image = |row: &Row| &frame[row.slots];
        let event =
            RowChange { key: &layout.key, before: before.map(image), after: after.map(image) };
        self.change_record(frame, change, event)?;
        row_changed(self.context, &layout.table.name, event)?;
        let is_displaced = cause == Cause::Displacement;
        self.changes += u64::from(!is_displaced);
        if self.is_logged(table) && !(is_displaced && planted!(CdcMissesDisplacedRow)) {
            self.capture(table, event, cause)?;
        }
        Ok(())
    }

    fn change_entry(&mut self, frame: &mut Frame, change: Change<'_>, index: usize) -> Result<()> {
        let old = change.before.map(|row| &row.entries[index]);
        let new = change.after.map(|row| &row.entries[index]);
        if let Some(old) = old {
            compute_entry(frame, self.context, old)?;
        }
        let old = old.and_then(|entry| entry_fields(frame, entry));
        let new = new.and_then(|entry| entry_fields(frame, entry));
        if old == new {
            return Ok(());
        }
        let table = &mut self.tables[change.table];
        if self.backlog.has(index) {
            let definition = &*table.layout.table.indexes[index];
            return self.backlog.add(self.context.scratch_io(), (index, definition), old, new);
        }
        let (cursor, pager) = (&mut table.indexes[index], &mut *self.context.pager);
        if let Some(old) = old {
            remove_entry(cursor, pager, &old)?;
        }
        if let Some(new) = new {
            cursor.insert(pager, &new, encode(new.iter().copied(), self.record)?)?;
        }
        Ok(())
    }

    fn change_record(
        &mut self,
        frame: &Frame,
        change: Change<'_>,
        event: RowChange<'_>,
    ) -> Result<()> {
        let (table, pager) = (&mut self.tables[change.table], &mut *self.context.pager);
        let gone = event.before.filter(|_| !event.keeps_key());
        let Some(index) = table.layout.clustered else {
            let rowid_slot = table.layout.rowid_slot();
            let rowid = |row: &[Value]| row[rowid_slot].as_ref().to_integer();
            if let Some(gone) = gone {
                table.rows.delete(pager, rowid(gone))?;
            }
            let Some(new) = event.after else { return Ok(()) };
            let columns = table.layout.table.columns.iter().zip(new);
            let fields = columns.filter(|(column, _)| !column.is_virtual()).map(stored_field);
            let record = encode(fields, self.record)?;
            return table.rows.insert(pager, rowid(new), record);
        };
        if let Some(gone) = gone {
            let key = table.key_of(gone);
            table.indexes[index].delete(pager, &key)?;
        }
        let Some(new) = change.after else { return Ok(()) };
        let fields = new.entries[index].fields.iter().map(|&field| frame[field].as_ref());
        let key = table.key_of(&frame[new.slots]);
        table.indexes[index].insert(pager, &key, encode(fields, self.record)?)
    }
}

pub(super) fn remove_entry(
    cursor: &mut IndexCursor,
    pager: &mut Pager,
    fields: &[ValueRef<'_>],
) -> Result<()> {
    let missing = || Error::corrupt("an index has no entry for a row of its table");
    cursor.delete(pager, fields)?.then_some(()).ok_or_else(missing)
}

/// Whether an update has made an integer of the real -2⁶³, which it does in the columns that it keeps too.
fn is_retyped(frame: &Frame, old: &Row, new: &Row) -> bool {
    let mut pairs = frame[old.slots].iter().zip(&frame[new.slots]);
    pairs.any(|pair| matches!(pair, (Value::Real(_), Value::Integer(i64::MIN))))
}

/// As in SQLite, a REAL column stores a whole number as an integer if that is shorter.
#[inline(always)]
fn stored_field<'v>((column, value): (&Column, &'v Value)) -> ValueRef<'v> {
    const SHORTER_BELOW: f64 = (1_u64 << 47) as f64;
    if let &Value::Real(real) = value
        && column.affinity == Affinity::Real
        && real.abs() < SHORTER_BELOW
        && (real as i64 as f64).to_bits() == real.to_bits()
    {
        return ValueRef::Integer(real as i64);
    }
    value.as_ref()
}

/// Works out whether the row has an entry, and the fields that are expressions.
#[inline]
pub(super) fn compute_entry(
    frame: &mut Frame,
    context: &mut Context<'_>,
    entry: &Entry,
) -> Result<()> {
    if let Some((register, filter)) = &entry.filter {
        let is_met = frame.is_true(filter, context)?;
        frame[*register] = if is_met { Value::Integer(1) } else { Value::Null };
        if !is_met {
            return Ok(());
        }
    }
    frame.evaluate_row(entry.computed.iter().map(|(register, expr)| (expr, *register)), context)
}

/// The fields of an entry that has been worked out, unless the index leaves the row out.
#[inline]
pub(super) fn entry_fields<'f>(frame: &'f Frame, entry: &Entry) -> Option<Key<'f>> {
    if entry.filter.as_ref().is_some_and(|(register, _)| frame[*register] == Value::Null) {
        return None;
    }
    let mut fields = Key::new();
    entry.fields.iter().for_each(|&field| fields.push(frame[field].as_ref()));
    Some(fields)
}

pub(super) fn encode<'b, 'v>(
    values: impl Iterator<Item = ValueRef<'v>> + Clone,
    buffer: &'b mut Vec<u8>,
) -> Result<&'b [u8]> {
    buffer.clear();
    record::reserve(values.clone(), buffer)?;
    record::encode(values, buffer);
    LengthLimit::MAX.check(buffer.len())?;
    Ok(buffer)
}
