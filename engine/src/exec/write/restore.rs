//! Makes a table's logged changes again, from their images.
//!
//! The log already holds what triggers and foreign keys did, so none of them runs. Values are stored
//! as they were logged, without affinities or CHECKs, which may depend on the writer's settings.
//! Keys and NOT NULL are enforced, so that a wrong log can't make a damaged database.

use std::sync::Arc;

use super::change::{Cause, Change};
use super::writer::{Workspace, Writer};
use crate::catalog::Table;
use crate::change::Image;
use crate::exec::{Context, Frame};
use crate::plan::write::{Check, Insert, Step, WritePlan, plan_plain_insert};
use crate::{Error, Result, Value};

/// The plan for changes to one table.
pub(crate) struct Restorer(WritePlan);

impl Restorer {
    pub(crate) fn new(context: &Context<'_>, table: &Arc<Table>) -> Result<Self> {
        let mut plan = plan_plain_insert(context.environment(context.schema), table, None)?;
        if let [Step::Insert(insert)] = &mut plan.programs[0].steps[..] {
            let checks = &mut insert.constraints.checks;
            checks.retain(|check| {
                !matches!(check, Check::Generated | Check::Types | Check::Condition { .. })
            });
        }
        Ok(Self(plan))
    }

    pub(crate) fn is_for(&self, table: &Arc<Table>) -> bool {
        Arc::ptr_eq(&self.0.tables[0].table, table)
    }

    /// Removes the row `before`, which must be there, and adds the row `after`. `id` is the
    /// record's, and gives them their rowid.
    pub(crate) fn change(
        &self,
        context: &mut Context<'_>,
        id: &Value,
        before: Option<&Image>,
        after: Option<&Image>,
    ) -> Result<()> {
        let (program, table) = (&self.0.programs[0], &self.0.tables[0].table);
        let [Step::Insert(insert)] = &program.steps[..] else {
            unreachable!("a plain insert is one step")
        };
        let mut frame = Frame::new(program.frame_size);
        let mut workspace = Workspace::default();
        let mut writer = Writer::new(&self.0, &mut workspace, context);
        writer.reports_rowids = false;
        writer.read_sequences()?;
        if let Some(before) = before {
            writer.remove_row(&mut frame, insert, &slots(table, id, before)?)?;
        }
        if let Some(after) = after {
            frame[insert.new.slots].clone_from_slice(&slots(table, id, after)?);
            writer.insert_row(&mut frame, insert)?;
        }
        writer.write_sequences()
    }
}

impl Writer<'_, '_> {
    fn remove_row(&mut self, frame: &mut Frame, insert: &Insert, slots: &[Value]) -> Result<()> {
        let (table, row) = (insert.table, &insert.new);
        frame[row.slots].clone_from_slice(slots);
        if !self.load(frame, table, row)? || frame[row.slots] != *slots {
            return Err(Error::sql("the earlier records don't lead to its before image"));
        }
        let cause = Cause::Statement;
        self.change_row(
            frame,
            Change { table, before: Some(row), after: None, upkeep: None, cause },
        )
    }
}

/// A value for each column, then the rowid, as a write holds a row.
fn slots(table: &Table, id: &Value, image: &Image) -> Result<Vec<Value>> {
    let names = table.columns.iter().map(|column| column.name.as_str());
    if !names.eq(image.iter().map(|(name, _)| name)) {
        return Err(Error::sql(format!("its image doesn't have the columns of {}", table.name)));
    }
    let mut slots: Vec<Value> = image.iter().map(|(_, value)| value.clone()).collect();
    let alias = table.rowid_alias.map(|alias| std::mem::take(&mut slots[alias]));
    slots.push(match id {
        _ if table.without_rowid => Value::Null,
        Value::Integer(_) if alias.is_none_or(|alias| alias == *id) => id.clone(),
        _ => return Err(Error::sql("its id isn't its row's rowid")),
    });
    Ok(slots)
}
