//! Writes a running statement to the replication log.
//!
//! While the log is on, each statement that writes has a [`Recorder`], and the rest of the engine
//! tells it what happens through the functions here. Without one, and while another database than
//! `main` is in focus, they do nothing. Events go to the
//! log's table as they fill a part, under the statement's own savepoint.
//!
//! Every change is logged as it happens, except in the statement's *own work*: the rows of an
//! INSERT, UPDATE, DELETE or CREATE TABLE AS with all that they set off, or a change of schema.
//! For that, the statement's text may stand in. So the records of change capture, and the cascades
//! of DROP TABLE, are rows in every format, and keep their place before or after the text.

use std::time::UNIX_EPOCH;

use super::Context;
use super::state::{Recorder, Work};
use crate::catalog::DatabaseId;
use crate::change::RowChange;
use crate::change::binlog::{Event, Format, LogTable, PART_BYTES, Pragmas, Text};
use crate::unsafety::{Reasons, UnsafeReason};
use crate::{Result, Value};

impl Recorder {
    /// Also fixes the statement's time, so that the log can carry it.
    pub(crate) fn new(
        context: &Context<'_>,
        format: Format,
        pragmas: Pragmas,
        work: Option<Work>,
    ) -> Self {
        let time_ms = match context.io().now().duration_since(UNIX_EPOCH) {
            Ok(after) => after.as_millis() as i64,
            Err(before) => -(before.duration().as_millis() as i64),
        };
        context.now_ms.set(Some(time_ms));
        Self {
            format,
            pragmas,
            time_ms,
            last_insert_rowid: context.counters.last_insert_rowid,
            work,
            random_rowids: Vec::new(),
            is_muted: false,
            has_changed: false,
            warning: Reasons::default(),
            events: Vec::new(),
            part_count: 0,
            table: None,
        }
    }

    /// Writes the last events of a statement whose changes stay. Returns what to warn of.
    pub(crate) fn finish(mut self, context: &mut Context<'_>) -> Result<Reasons> {
        self.write_part(context).map(|()| self.warning)
    }

    fn push(&mut self, context: &mut Context<'_>, event: &Event<'_>) -> Result<()> {
        if self.events.is_empty() && self.part_count == 0 {
            let Self { pragmas, time_ms, .. } = *self;
            Event::Statement { pragmas, time_ms }.append_to(&mut self.events);
        }
        event.append_to(&mut self.events);
        if self.events.len() >= PART_BYTES { self.write_part(context) } else { Ok(()) }
    }

    fn write_part(&mut self, context: &mut Context<'_>) -> Result<()> {
        if !self.events.is_empty() {
            LogTable::open(context.pager, context.schema)?.append(&self.events)?;
            self.events.clear();
            self.part_count += 1;
        }
        Ok(())
    }

    fn push_text(&mut self, context: &mut Context<'_>, sql: &str, failed: bool) -> Result<()> {
        let text = Text {
            sql,
            failed,
            warned: !self.warning.is_empty(),
            last_insert_rowid: self.last_insert_rowid,
            random_rowids: std::mem::take(&mut self.random_rowids),
            parameters: context.parameters.iter().map(Value::as_ref).collect(),
        };
        self.push(context, &Event::Text(text))
    }

    /// Takes back all that has been logged, which can only be the statement's own rows.
    fn retract(&mut self, context: &mut Context<'_>) -> Result<()> {
        self.events.clear();
        self.table = None;
        (0..std::mem::take(&mut self.part_count))
            .try_for_each(|_| LogTable::open(context.pager, context.schema)?.retract())
    }
}

#[inline]
fn with_recorder(
    context: &mut Context<'_>,
    action: impl FnOnce(&mut Recorder, &mut Context<'_>) -> Result<()>,
) -> Result<()> {
    let is_main = context.database == DatabaseId::MAIN;
    let Some(mut recorder) = context.write.recorder.take_if(|_| is_main) else { return Ok(()) };
    let outcome = action(&mut recorder, context);
    context.write.recorder = Some(recorder);
    outcome
}

/// A statement is about to change rows.
pub(crate) fn begin_rows(context: &mut Context<'_>) -> Result<()> {
    with_recorder(context, |recorder, context| {
        let Some(Work::Rows { definition, hazards, .. }) = &mut recorder.work else {
            return Ok(());
        };
        recorder.is_muted = match recorder.format {
            _ if hazards.certain.contains(UnsafeReason::OtherDatabase) => false,
            Format::Statement => true,
            Format::Mixed => !hazards.may_be_unsafe(),
            Format::Row => false,
        };
        recorder.has_changed = definition.is_some();
        match definition.take().filter(|_| !recorder.is_muted) {
            Some(sql) => recorder.push(context, &Event::Definition(&sql)),
            None => Ok(()),
        }
    })
}

/// It has changed them, or has `failed` and keeps what it did. Only now is it known whether it is
/// safe, as that may depend on the values that it has met.
pub(crate) fn end_rows(context: &mut Context<'_>, failed: bool) -> Result<()> {
    with_recorder(context, |recorder, context| {
        let work = recorder.work.take_if(|work| matches!(work, Work::Rows { .. }));
        let Some(Work::Rows { sql, hazards, .. }) = work else { return Ok(()) };
        recorder.is_muted = false;
        let reasons = hazards.certain | context.encounters.met();
        let is_text = match recorder.format {
            Format::Statement => true,
            Format::Mixed => reasons.is_empty(),
            Format::Row => false,
        };
        if !(is_text && recorder.has_changed) {
            return Ok(());
        }
        if reasons.contains(UnsafeReason::OtherDatabase) {
            // No replica could run the text, so the rows stay.
            recorder.warning = UnsafeReason::OtherDatabase.into();
            return Ok(());
        }
        recorder.warning = reasons;
        recorder.retract(context)?;
        recorder.push_text(context, &sql, failed)
    })
}

/// A statement has changed the schema.
pub(crate) fn schema_changed(context: &mut Context<'_>) -> Result<()> {
    with_recorder(context, |recorder, context| match recorder.work.take() {
        Some(Work::Schema { sql }) => recorder.push_text(context, &sql, false),
        _ => Ok(()),
    })
}

/// Something has happened that no text stands in for.
pub(crate) fn event(context: &mut Context<'_>, event: &Event<'_>) -> Result<()> {
    with_recorder(context, |recorder, context| recorder.push(context, event))
}

#[inline]
pub(crate) fn row_changed(
    context: &mut Context<'_>,
    table: &str,
    change: RowChange<'_>,
) -> Result<()> {
    with_recorder(context, |recorder, context| {
        recorder.has_changed = true;
        if recorder.is_muted {
            return Ok(());
        }
        if recorder.table.as_deref() != Some(table) {
            recorder.table = Some(table.to_owned());
            recorder.push(context, &Event::Table(table))?;
        }
        let old_key = change.before.map(|row| change.key.iter().map(|&place| row[place].as_ref()));
        let key = old_key.into_iter().flatten().collect();
        let image = change.after.into_iter().flatten().map(Value::as_ref).collect();
        recorder.push(context, &Event::Row { key, image })
    })
}

/// Whether each row that changes must be told of, so that no table may be emptied at a stroke.
pub(crate) fn wants_rows(context: &Context<'_>) -> bool {
    context.database == DatabaseId::MAIN
        && context.write.recorder.as_ref().is_some_and(|recorder| !recorder.is_muted)
}

/// A table of that many rows has been emptied at a stroke.
pub(crate) fn table_cleared(context: &mut Context<'_>, row_count: u64) {
    if let Some(recorder) = &mut context.write.recorder {
        recorder.has_changed |= row_count > 0;
    }
}

pub(crate) fn rowid_drawn(context: &mut Context<'_>, rowid: i64) {
    if let Some(recorder) = &mut context.write.recorder {
        recorder.random_rowids.push(rowid);
    }
}
