//! Applies to a replica the events that need no compiled statement.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::tree::Tree;
use crate::catalog::Entry;
use crate::change::binlog::damaged;
use crate::change::binlog::diverged;
use crate::exec::ddl::internal;
use crate::exec::{Context, write};
use crate::plan::write::{RowPlan, plan_row_change};
use crate::storage::TreeKind;
use crate::{Result, ValueRef};

/// What earlier events have said about later ones.
#[derive(Default)]
pub(crate) struct Applier {
    table: String,
    /// By the name of their table.
    plans: BTreeMap<String, RowPlan>,
    /// The tree that a snapshot is filling.
    tree: Option<Tree>,
}

impl Applier {
    pub(crate) fn choose_table(&mut self, name: &str) {
        name.clone_into(&mut self.table);
    }

    pub(crate) fn change_row(
        &mut self,
        context: &mut Context<'_>,
        key: &[ValueRef<'_>],
        image: &[ValueRef<'_>],
    ) -> Result<()> {
        let name = &self.table;
        let table = context.schema.table(name);
        let table = table.ok_or_else(|| diverged(format!("it has no table {name}")))?;
        if !self.plans.get(name).is_some_and(|plan| Arc::ptr_eq(plan.table(), table)) {
            let plan = plan_row_change(context.environment(context.schema), table)?;
            self.plans.insert(name.clone(), plan);
        }
        write::apply_row(context, &self.plans[name], key, image)
    }

    /// Makes an object of a snapshot, with an empty tree.
    pub(crate) fn add_object(
        &mut self,
        context: &mut Context<'_>,
        entry: &Entry,
        kind: Option<TreeKind>,
    ) -> Result<()> {
        internal::add_object(context, entry, kind)?;
        self.tree = Tree::of(context.schema, entry)?;
        if self.tree.as_ref().map(Tree::kind) == kind {
            return Ok(());
        }
        Err(damaged(&format!("{} comes with the wrong kind of tree", entry.name)))
    }

    pub(crate) fn add_record(
        &mut self,
        context: &mut Context<'_>,
        rowid: i64,
        record: &[u8],
    ) -> Result<()> {
        let tree = self.tree.as_mut().ok_or_else(|| damaged("a record belongs to no table"))?;
        tree.insert(context.pager, rowid, record)
    }

    /// To be called after each entry.
    pub(crate) fn end_entry(&mut self) {
        self.tree = None;
    }
}
