//! Fills a new index.

use std::sync::Arc;

use super::change::{compute_entry, entry_fields};
use super::constraints::duplicate_message;
use super::feed::have_same_key;
use super::table::{Cursors, OpenTable};
use crate::catalog::{Index, Table};
use crate::exec::{Context, Frame, Sorter};
use crate::plan::Binder;
use crate::plan::write::{Layout, Row, plan_entry};
use crate::storage::IndexCursor;
use crate::{Error, ErrorCode, Result};

/// Enters every row of `table` in `index`, whose tree is empty.
pub(crate) fn fill_index(
    context: &mut Context<'_>,
    table: &Arc<Table>,
    index: &Index,
) -> Result<()> {
    let mut entries = sorted_entries(context, table, index)?;
    let mut cursor = IndexCursor::new(index.root, index.order.clone());
    let mut previous = Vec::new();
    while let Some(record) = entries.next_record(context.scratch_io())? {
        context.check_interrupt()?;
        if index.unique {
            if !previous.is_empty()
                && have_same_key(&index.order, index.key_length, &previous, record)?
            {
                return Err(Error::new(ErrorCode::Constraint, duplicate_message(table, index)));
            }
            record.clone_into(&mut previous);
        }
        cursor.append(context.pager, record)?;
    }
    Ok(())
}

fn sorted_entries(context: &mut Context<'_>, table: &Arc<Table>, index: &Index) -> Result<Sorter> {
    let schema = context.schema.clone();
    let mut binder = Binder::new(context.environment(&schema));
    let slots = binder.allocate(table.columns.len() + 1);
    let entry = plan_entry(&mut binder, table, index, slots)?;
    let virtual_columns = binder.generated_columns(table, slots, false)?;
    let row = Row { slots, entries: vec![entry], virtual_columns };
    let (entry, computed) = (&row.entries[0], row.needed_virtual_columns([]));
    let mut inputs = Vec::new();
    entry.for_each_input(entry.fields.len(), &mut |input| inputs.push(input));
    computed.iter().for_each(|column| column.expr.for_each_register(&mut |it| inputs.push(it)));
    inputs.retain(|&input| computed.iter().all(|column| column.register != input));
    let needed: Vec<_> =
        slots.iter().enumerate().filter(|(_, slot)| inputs.contains(slot)).collect();

    let mut frame = Frame::new(binder.frame_size());
    let layout = Layout::new(table);
    let mut cursors = Cursors::new(&layout);
    let (mut rows, mut sorter) = (OpenTable::new(&layout, &mut cursors), Sorter::new());
    let mut is_first = true;
    while rows.advance(context.pager, std::mem::take(&mut is_first))? {
        context.check_interrupt()?;
        for &(slot, register) in &needed {
            frame[register].assign(rows.slot(context.pager, slot)?);
        }
        frame.compute(&computed, context)?;
        compute_entry(&mut frame, context, entry)?;
        if let Some(fields) = entry_fields(&frame, entry) {
            sorter.push_values(
                context.scratch_io(),
                &index.order.columns,
                fields.iter().copied(),
            )?;
        }
    }
    Ok(sorter)
}
