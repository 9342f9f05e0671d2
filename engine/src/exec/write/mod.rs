//! Runs INSERT, UPDATE and DELETE.
//!
//! A write runs to its end in one call. For each row it fires the BEFORE triggers, checks the
//! constraints, counts foreign-key violations, changes the row, and runs the foreign-key actions,
//! RETURNING and the AFTER triggers. Every row, whatever asked for it, changes in
//! [`Writer::change_row`](writer::Writer::change_row), which keeps up the indexes and tells the
//! change stream.
//!
//! Transactions are the caller's business: it holds the write lock and a statement savepoint, and
//! a [`Failure`] tells it what to undo.

mod backlog;
mod change;
mod constraints;
mod feed;
mod foreign_key;
mod index;
mod log;
mod outcome;
mod replica;
mod restore;
mod returned;
mod rows;
mod sequence;
mod spool;
mod table;
mod writer;

use std::sync::Arc;

use super::{Context, DeferredViolations, WriteState};
use crate::Result;
use crate::catalog::{Schema, Table};
use crate::change::SchemaChange;
use crate::plan::write::{WritePlan, plan_delete_before_drop, plan_plain_insert};
use crate::sql::ast;
use writer::Writer;

pub(crate) use foreign_key::foreign_key_check;
pub(crate) use index::fill_index;
pub(crate) use log::{log_schema_change, prepare_log};
pub(crate) use outcome::{Failure, Recovery};
pub(crate) use replica::apply_row;
pub(crate) use restore::Restorer;
pub(crate) use returned::Returned;
pub(crate) use sequence::largest_rowid_given;
pub(crate) use table::column_value;
pub(crate) use writer::Workspace;

/// Runs a write to its end, and sets the connection's counters, also if it fails.
pub(crate) fn run(
    plan: &WritePlan,
    workspace: &mut Workspace,
    context: &mut Context<'_>,
) -> Result<Returned, Failure> {
    let outcome = run_counted(&mut Writer::new(plan, workspace, context));
    workspace.trim();
    outcome
}

fn run_counted(writer: &mut Writer<'_, '_>) -> Result<Returned, Failure> {
    let outcome = writer.run_statement();
    if outcome.as_ref().is_err_and(|failure| failure.recovery != Recovery::KeepRows) {
        writer.changes = 0;
    }
    writer.publish_changes();
    outcome.map(|()| {
        Returned::spooled(std::mem::take(&mut writer.returned), writer.plan.column_names().len())
    })
}

/// The first step of DROP TABLE: deletes the rows, if a foreign key could care. Neither the
/// table's triggers nor the change log hear of them.
pub(crate) fn delete_before_drop(
    context: &mut Context<'_>,
    table: &Arc<Table>,
) -> Result<(), Failure> {
    let WriteState { settings, deferred, .. } = *context.write;
    if !settings.foreign_keys {
        return Ok(());
    }
    let schema = context.schema.clone();
    if schema.foreign_keys_to(&table.name).is_empty() {
        if !table.foreign_keys.iter().any(|key| key.deferred || settings.defer_foreign_keys) {
            return Ok(());
        }
        if deferred == DeferredViolations::default() {
            context.counters.changes = 0;
            return Ok(());
        }
    }
    table.require_readable()?;
    let plan = plan_delete_before_drop(context.environment(&schema), settings, table)?;
    let mut workspace = Workspace::default();
    let mut writer = Writer::new(&plan, &mut workspace, context);
    writer.logs_own_rows = false;
    run_counted(&mut writer).map(drop)
}

/// Fills the new table of CREATE TABLE AS. The connection's counters stay as they are. The table's
/// `creation` is logged with its rows, so that the query doesn't see that record. The query comes with
/// the schema from before, in which the new table hides none of another database.
pub(crate) fn insert_selected(
    context: &mut Context<'_>,
    table: &Arc<Table>,
    (select, schema): (&ast::Select, &Schema),
    creation: &SchemaChange<'_>,
) -> Result<()> {
    let plan = plan_plain_insert(context.environment(schema), table, Some(select))?;
    let mut workspace = Workspace::default();
    let mut writer = Writer::new(&plan, &mut workspace, context);
    writer.reports_rowids = false;
    writer.captured = vec![(table.database, log::schema_records(writer.context, creation)?)];
    writer.run_statement().map_err(|failure| failure.error)
}
