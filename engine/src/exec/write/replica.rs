//! Applies a logged row to a replica.
//!
//! The source has checked the constraints. Only the keys are checked again, since on a replica that
//! has diverged a clash would overwrite a row or damage an index.

use super::change::{Cause, Change, compute_entry, entry_fields};
use super::writer::{Workspace, Writer};
use crate::change::binlog::damaged;
use crate::change::binlog::diverged;
use crate::exec::{Context, Frame};
use crate::plan::write::{RowPlan, TableId};
use crate::storage::Seek;
use crate::{Result, ValueRef};

const TABLE: TableId = 0;

/// Replaces the row that has `key` with `image`. An insert has no key, and a delete no image.
pub(crate) fn apply_row(
    context: &mut Context<'_>,
    plan: &RowPlan,
    key: &[ValueRef<'_>],
    image: &[ValueRef<'_>],
) -> Result<()> {
    let mut frame = Frame::new(plan.frame_size);
    let mut workspace = Workspace::default();
    let mut writer = Writer::new(&plan.plan, &mut workspace, context);
    let before = (!key.is_empty()).then_some(&plan.before);
    let after = (!image.is_empty()).then_some(&plan.after);
    if before.is_some() {
        writer.find_logged_row(&mut frame, plan, key)?;
    }
    if after.is_some() {
        writer.take_logged_image(&mut frame, plan, image)?;
        if writer.has_clash(&frame, plan, before.is_some())? {
            return Err(diverged(format!("another row of {} has the key", plan.table().name)));
        }
    }
    let change = Change { table: TABLE, before, after, upkeep: None, cause: Cause::Statement };
    writer.change_row(&mut frame, change)
}

impl Writer<'_, '_> {
    fn find_logged_row(
        &mut self,
        frame: &mut Frame,
        plan: &RowPlan,
        key: &[ValueRef<'_>],
    ) -> Result<()> {
        let slots = &self.tables[TABLE].layout.key;
        for (&slot, &value) in slots.iter().zip(key) {
            frame[plan.before.slots.get(slot)].assign(value);
        }
        if key.len() == slots.len() && self.load(frame, TABLE, &plan.before)? {
            return Ok(());
        }
        Err(diverged(format!("a row of {} is missing", plan.table().name)))
    }

    fn take_logged_image(
        &mut self,
        frame: &mut Frame,
        plan: &RowPlan,
        image: &[ValueRef<'_>],
    ) -> Result<()> {
        let (table, slots) = (plan.table(), &mut frame[plan.after.slots]);
        if image.len() != slots.len() {
            return Err(diverged(format!("{} has other columns", table.name)));
        }
        if !table.without_rowid && !matches!(image.last(), Some(ValueRef::Integer(_))) {
            return Err(damaged("a row has no rowid"));
        }
        slots.iter_mut().zip(image).for_each(|(slot, &value)| slot.assign(value));
        plan.after.entries.iter().try_for_each(|entry| compute_entry(frame, self.context, entry))
    }

    /// Whether a row other than the one that is being updated has one of the new row's unique keys.
    fn has_clash(&mut self, frame: &Frame, plan: &RowPlan, is_update: bool) -> Result<bool> {
        let (table, pager) = (&mut self.tables[TABLE], &mut *self.context.pager);
        let old = &frame[plan.before.slots];
        let key = table.key_of(&frame[plan.after.slots]);
        if table.seek(pager, &key)? && !(is_update && table.is_key_of(&table.current_key()?, old)) {
            return Ok(true);
        }
        for (number, index) in plan.table().indexes.iter().enumerate() {
            if index.unique
                && !index.is_table
                && let Some(fields) = entry_fields(frame, &plan.after.entries[number])
                && let key = &fields[..index.key_length]
                && !key.contains(&ValueRef::Null)
                && table.indexes[number].seek(pager, key, Seek::Equal)?
                && !(is_update && table.is_key_of(&table.locate(number)?, old))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
