//! DELETE, and the deletes that REPLACE and DROP TABLE imply.

use std::sync::Arc;

use super::foreign_key::KeyChange;
use super::planner::Planner;
use super::table::plan_row;
use super::trigger::{Event, Triggers};
use super::{Delete, Pace, Reactions, RowDelete, Step};
use crate::Result;
use crate::catalog::{Relation, Table, Trigger};
use crate::plan::{Registers, RowShape};
use crate::sql::ast::{self, Conflict, IndexHint, WriteTarget};

impl Planner<'_> {
    pub(super) fn delete(&mut self, delete: &ast::Delete) -> Result<Step> {
        self.with_common_tables(&delete.with, |planner| match planner.relation(&delete.target)? {
            Relation::Table(table) => planner.delete_from_table(
                delete,
                table,
                &planner.triggers_on(Relation::Table(table)),
            ),
            Relation::View(view) => planner.delete_from_view(delete, view),
        })
    }

    pub(super) fn delete_before_drop(&mut self, table: &Arc<Table>) -> Result<Step> {
        self.drops_table = true;
        let name = self.environment.catalog.qualified(table.database, &table.name);
        let target = WriteTarget { name, alias: None, hint: IndexHint::None };
        let all = ast::Delete { with: Vec::new(), target, filter: None, returning: Vec::new() };
        self.delete_from_table(&all, table, &[])
    }

    fn delete_from_table(
        &mut self,
        delete: &ast::Delete,
        table: &Arc<Table>,
        triggers: &[Arc<Trigger>],
    ) -> Result<Step> {
        table.require_writable()?;
        self.note_many_rows(true);
        let (stored, filter) = (self.allocate_row(table), delete.filter.as_ref());
        let mut feed = self.matching_keys(table, &delete.target, filter, stored)?;
        let mut row = self.row_delete(table, stored, triggers, None)?;
        let shape = RowShape::Table(table);
        row.reactions.returns = self.returning(&delete.returning, &table.name, shape)?;
        if !row.reactions.are_none() {
            feed.pace = Pace::AllFirst;
        }
        let clears_table = row.reactions.are_none() && filter.is_none();
        Ok(Step::Delete(Box::new(Delete { feed, clears_table, row })))
    }

    /// The deletion of a row by REPLACE, which fires triggers only if they are recursive.
    pub(super) fn displacement(&mut self, table: &Arc<Table>) -> Result<RowDelete> {
        let triggers = self.triggers_on(Relation::Table(table));
        let triggers = if self.settings.recursive_triggers { &triggers[..] } else { &[] };
        self.note_many_rows(self.has_foreign_keys(table) || !table.indexes.is_empty());
        let stored = self.allocate_row(table);
        self.row_delete(table, stored, triggers, Some(Conflict::Replace))
    }

    pub(super) fn row_delete(
        &mut self,
        table: &Arc<Table>,
        stored: Registers,
        triggers: &[Arc<Trigger>],
        conflict: Option<Conflict>,
    ) -> Result<RowDelete> {
        let (shape, event) = (RowShape::Table(table), Event::Delete);
        let (before, after) =
            self.triggers_around(Triggers { all: triggers, shape, event, conflict })?;
        let foreign_keys = self.foreign_key_checks(table, KeyChange::Delete)?;
        let actions = self.foreign_key_actions(table, KeyChange::Delete)?;
        Ok(RowDelete {
            table: self.table_id(table),
            stored: plan_row(&mut self.binder, table, stored)?,
            old: if before.is_empty() { stored } else { self.allocate_row(table) },
            reactions: Reactions { before, foreign_keys, actions, returns: false, after },
        })
    }
}
