//! Change data capture: collects a statement's records, and writes them when its own work is done.
//!
//! A log describes the file that it is in, and commits with it. `main` gets one when it needs one.
//! An attached database is captured if it has a log of the same name, and `temp` never is.

use std::sync::Arc;
use std::time::UNIX_EPOCH;

use super::change::Cause;
use super::spool::Spool;
use super::writer::{Workspace, Writer};
use crate::catalog::{DatabaseId, Schema, Table};
use crate::change::{Capture, Draft, RowChange, SCHEMA_RECORD, SchemaChange, find_log};
use crate::exec::{Context, Focus, Frame};
use crate::plan::write::{Insert, Layout, Step, TableId, WritePlan, plan_plain_insert};
use crate::{Error, Result, Value, ValueRef, planted};

/// The columns of the log that a collected record fills: `operation_type`, `table_name`, `id`,
/// `row_before` and `row_after`. For the name it holds a [`TableId`], or NULL for the schema.
const COLLECTED: [usize; 5] = [2, TABLE_NAME, 4, 6, 7];
const OPERATION_ID: usize = 0;
const OPERATION_TIME: usize = 1;
const TABLE_NAME: usize = 3;
const TRANSACTION_ID: usize = 5;

/// The plan that inserts into a connection's log, and what it was last found good for.
struct LogPlan {
    plan: WritePlan,
    workspace: Workspace,
    schema: Arc<Schema>,
    capture: Capture,
}

impl Writer<'_, '_> {
    /// Whether a change to `table` at this point goes to the log.
    pub(super) fn is_logged(&self, table: TableId) -> bool {
        self.tables[table].is_logged && (self.logs_own_rows || self.depth() > 0)
    }

    pub(super) fn capture(
        &mut self,
        table: TableId,
        mut change: RowChange<'_>,
        cause: Cause,
    ) -> Result<()> {
        let Some(capture) = &self.context.write.capture else { return Ok(()) };
        if cause == Cause::Upsert && change.keeps_key() && planted!(CdcWrongBeforeImage) {
            change.before = change.after;
        }
        let mut records = capture.row_records(&self.plan.tables[table].table, change);
        let (database, captured) = (self.context.database, &mut self.captured);
        let place =
            captured.iter().position(|(known, _)| *known == database).unwrap_or_else(|| {
                captured.push((database, Spool::default()));
                captured.len() - 1
            });
        records.try_for_each(|it| collect(&mut captured[place].1, self.context, Some(table), it))
    }

    pub(super) fn write_log(&mut self) -> Result<()> {
        self.captured.iter_mut().try_for_each(|(database, records)| {
            self.context
                .within(*database, |context| write_records(context, records, &self.plan.tables))
        })
    }

    /// Runs the log's plan on the records that were collected from changes to `tables`.
    fn insert_records(&mut self, records: &mut Spool, tables: &[Layout]) -> Result<()> {
        let program = &self.plan.programs[0];
        let [Step::Insert(insert)] = &program.steps[..] else {
            unreachable!("the log's plan is one insert")
        };
        let columns = &insert.feed.targets;
        let now = match self.context.io().now().duration_since(UNIX_EPOCH) {
            Ok(since) => since.as_secs() as i64,
            Err(before) => -(before.duration().as_secs() as i64),
        };
        let table_name = |table: ValueRef<'_>| match table {
            ValueRef::Integer(id) => tables.get(id as usize).map_or("", |it| &it.table.name),
            _ => SCHEMA_RECORD,
        };
        let mut frame = self.take_frame(0);
        self.read_sequences()?;
        while records.pop(self.context.scratch_io(), COLLECTED.len(), |position, value| {
            let column = COLLECTED[position];
            match columns.get(column) {
                Some(&name) if column == TABLE_NAME => {
                    frame[name].assign(ValueRef::Text(table_name(value).as_bytes()));
                }
                Some(&register) => frame[register].assign(value),
                None => {}
            }
        })? {
            frame[columns[OPERATION_TIME]] = Value::Integer(now);
            self.number_record(&mut frame, insert)?;
            self.insert_row(&mut frame, insert)?;
        }
        self.keep_frame(0, frame);
        self.write_sequences()
    }

    /// Sets a record's ids. Its own is left to the insert, unless the transaction is named after it.
    fn number_record(&mut self, frame: &mut Frame, insert: &Insert) -> Result<()> {
        let (columns, log) = (&insert.feed.targets, self.plan.tables[insert.table].table.tree());
        frame[columns[OPERATION_ID]] = Value::Null;
        let first = match self.context.write.first_records.get(log) {
            Some(first) => first,
            None => {
                let id = self.take_rowid(insert, None)?;
                self.context.write.first_records.note(log, id);
                frame[columns[OPERATION_ID]] = Value::Integer(id);
                id
            }
        };
        if let Some(&transaction) = columns.get(TRANSACTION_ID) {
            frame[transaction] = Value::Integer(first);
        }
        Ok(())
    }
}

/// The connection's capture setting, if it applies to that database.
fn capture_of<'c>(context: &'c Context<'_>, database: DatabaseId) -> Option<&'c Capture> {
    context.write.capture.as_ref().filter(|capture| match database {
        DatabaseId::MAIN => true,
        DatabaseId::TEMP => false,
        _ => {
            let schema = context.environment(context.schema).catalog.schema(database);
            matches!(find_log(schema, capture.log_name()), Ok(Some(_)))
        }
    })
}

/// Whether changes to the table are logged.
pub(super) fn covers(context: &Context<'_>, table: &Table) -> bool {
    capture_of(context, table.database).is_some_and(|capture| capture.covers(&table.name))
}

/// Logs a schema change, if the connection's mode asks for that.
pub(crate) fn log_schema_change(
    context: &mut Context<'_>,
    change: &SchemaChange<'_>,
) -> Result<()> {
    write_records(context, &mut schema_records(context, change)?, &[])
}

/// What the log is owed for a schema change: one record, or none.
pub(super) fn schema_records(context: &Context<'_>, change: &SchemaChange<'_>) -> Result<Spool> {
    let mut records = Spool::default();
    if let Some(draft) =
        capture_of(context, context.database).and_then(|it| it.schema_record(change))
    {
        collect(&mut records, context, None, draft)?;
    }
    Ok(records)
}

/// Makes the connection's log if it is missing, and widens it if the mode needs that.
pub(crate) fn prepare_log(context: &mut Context<'_>) -> Result<()> {
    let Some(capture) = &context.write.capture else { return Ok(()) };
    let statements = capture.missing_definitions(context.schema)?;
    statements.iter().try_for_each(|sql| (context.define)(context, sql))
}

fn collect(
    records: &mut Spool,
    context: &Context<'_>,
    table: Option<TableId>,
    Draft { operation, id, before, after }: Draft,
) -> Result<()> {
    let table = table.map_or(Value::Null, |table| Value::Integer(table as i64));
    records
        .push(context.scratch_io(), &[Value::Integer(operation as i64), table, id, before, after])
}

fn write_records(context: &mut Context<'_>, records: &mut Spool, tables: &[Layout]) -> Result<()> {
    if records.is_empty() {
        return Ok(());
    }
    let Some(mut log) = take_log_plan(context)? else { return Ok(()) };
    let mut writer = Writer::new(&log.plan, &mut log.workspace, context);
    writer.reports_rowids = false;
    writer.logs_own_rows = false;
    writer.insert_records(records, tables)?;
    log.workspace.trim();
    context.write.log_plan = Some(log);
    Ok(())
}

/// Makes the log too, if that is needed. The caller puts the plan back.
fn take_log_plan(context: &mut Context<'_>) -> Result<Option<Box<LogPlan>>> {
    let last = context.write.log_plan.take().and_then(|plan| plan.downcast::<LogPlan>().ok());
    let Some(capture) = &context.write.capture else { return Ok(None) };
    if last
        .as_ref()
        .is_some_and(|it| Arc::ptr_eq(&it.schema, context.schema) && it.capture == *capture)
    {
        return Ok(last);
    }
    let capture = capture.clone();
    prepare_log(context)?;
    let log = find_log(context.schema, capture.log_name())?;
    let log = log.ok_or_else(|| Error::sql(format!("no such table: {}", capture.log_name())))?;
    let plan = match last.filter(|last| Arc::ptr_eq(&last.plan.tables[0].table, log)) {
        Some(last) => last.plan,
        None => plan_plain_insert(context.environment(context.schema), log, None)?,
    };
    let schema = context.schema.clone();
    Ok(Some(Box::new(LogPlan { plan, workspace: Workspace::default(), schema, capture })))
}
