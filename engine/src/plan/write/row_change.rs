//! The plan by which a replica changes the rows of one table.

use std::sync::Arc;

use super::table::plan_row;
use super::{Layout, Row, WritePlan};
use crate::Result;
use crate::catalog::Table;
use crate::plan::{Binder, Environment, Expr, FrameSize};

/// It has no programs: a replica gets the work of triggers and foreign keys as rows too.
pub(crate) struct RowPlan {
    /// Its only table is the one to change.
    pub plan: WritePlan,
    pub before: Row,
    pub after: Row,
    pub frame_size: FrameSize,
}

impl RowPlan {
    pub(crate) fn table(&self) -> &Arc<Table> {
        &self.plan.tables[0].table
    }
}

pub(crate) fn plan_row_change(environment: Environment<'_>, table: &Arc<Table>) -> Result<RowPlan> {
    table.require_readable()?;
    table.require_writable()?;
    let mut binder = Binder::new(environment);
    let mut row = || {
        let slots = binder.allocate(table.columns.len() + 1);
        plan_row(&mut binder, table, slots)
    };
    let (before, after) = (row()?, row()?);
    let plan = WritePlan { tables: vec![Layout::new(table)], ..WritePlan::default() };
    Ok(RowPlan { plan, before, after, frame_size: binder.frame_size() })
}

/// One column of a SET.
pub(super) struct Assigned<'n> {
    /// As written, which is what `UPDATE OF` goes by.
    pub name: &'n str,
    pub slot: usize,
    pub value: Expr,
}
