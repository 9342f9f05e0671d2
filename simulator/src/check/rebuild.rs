//! Shows that a `full` log is enough to rebuild the database.
//!
//! It takes the last inspection before anything happened that the log can't tell. The log's rows,
//! and nothing else, go into a scratch database. The engine rebuilds from there, and the result must
//! equal what was inspected, but for the header and the `sqlite_*` tables, which aren't logged.

use std::cell::Cell;
use std::rc::Rc;

use shakedown_engine::Database;

use super::cdc::is_internal;
use super::compare::content::difference;
use super::notes::Notes;
use super::schedule::{Line, Schedule};
use super::violation::{Problem, Violation, Witness};
use crate::content::{self, Content};
use crate::coverage::Counter;
use crate::history::Outcome;
use crate::promise::Check;
use crate::sql::{
    Capture, CaptureMode, Dialect, HARNESS_COLLATION, HARNESS_FUNCTION, Kind, Pragma,
    UNDECLARED_FUNCTION, is_about, quote_name, tokens,
};
use crate::target::{Connection, drain, rows_of};
use crate::value::{ErrorClass, Row, SqlError};
use crate::world::{Progress, Task};

pub(super) fn check(schedule: &Schedule, notes: &mut Notes) -> Option<Violation> {
    // What the user's database held before the run is in no log.
    if schedule.history.start().is_some_and(|start| !start.content.schema.is_empty()) {
        return None;
    }
    let mut logs = schedule.lines.iter().filter_map(|line| line.session.capture());
    let log = logs.find(|log| log.mode == CaptureMode::Full)?.name;
    let escapes = schedule.lines.iter().filter(|line| escapes(line, log));
    let escaped_at = escapes.map(|line| line.record.start).min();
    let mut inspections = schedule.history.inspections.iter();
    let inspection = inspections.rfind(|it| escaped_at.is_none_or(|escaped| it.at < escaped))?;
    let content = inspection.audits().find_map(|(_, audit)| audit.content.as_ref().ok())?;
    let is_log = |it: &content::Object| it.kind == "table" && it.name.eq_ignore_ascii_case(log);
    let table = content::objects(&content.schema).find(is_log)?;
    let (_, records) = content.tables.iter().find(|(name, _)| name == table.name)?;
    // Nothing has happened yet, and the log may even be narrow still.
    if records.is_empty() {
        return None;
    }
    notes.coverage.mark(Counter::CdcRebuilds, true);
    notes.coverage.add(Counter::CdcRecordsRebuilt, records.len());
    let violation = match rebuild_in_task(table, records) {
        Ok(rebuilt) => {
            let [expected, rebuilt] = [content.clone(), rebuilt].map(logged_part);
            difference(Check::Cdc, Witness::Rebuild, &expected, &rebuilt)?
        }
        Err(error) => Violation::new(Check::Cdc, Problem::NoRebuild { cause: error.message }),
    };
    Some(violation.in_inspection(inspection))
}

/// Whether the line may have changed the database in a way that `log` doesn't hold.
fn escapes(line: &Line, log: &str) -> bool {
    let record = line.record;
    let was_refused = matches!(record.outcome, Outcome::Rejected(_))
        || record.error_class() == Some(ErrorClass::Busy);
    let Some(sql) = record.executed().filter(|_| !was_refused) else { return false };
    let is_other = |name: &str| !name.eq_ignore_ascii_case(log);
    match sql.kind {
        Kind::Write | Kind::Define => {
            let is_about_index = is_about(&sql.text, "INDEX");
            line.session
                .capture()
                .is_none_or(|it| it.mode != CaptureMode::Full || is_other(it.name))
                || !is_about_index && !tokens(&sql.text).all(|word| is_other(&word.unquoted()))
        }
        Kind::Pragma => matches!(
            Pragma::parse(&sql.text).and_then(|pragma| pragma.capture()),
            Some(Capture::On { log, .. }) if is_other(&log)
        ),
        _ => false,
    }
}

fn logged_part(mut content: Content) -> Content {
    content.header.clear();
    let is_logged =
        |row: &Row| content::objects(std::slice::from_ref(row)).all(|it| !is_internal(it.table));
    content.schema.retain(is_logged);
    content.tables.retain(|(name, _)| !is_internal(name));
    content
}

/// A panic in the task is a violation, as in any of the engine's code.
fn rebuild_in_task(log: content::Object, records: &[Row]) -> Result<Content, SqlError> {
    let (name, definition, records) = (log.name.to_owned(), log.sql.to_owned(), records.to_vec());
    let result = Rc::new(Cell::new(None));
    let slot = result.clone();
    let mut task = Task::new(move || slot.set(Some(rebuild(&name, &definition, &records))));
    match task.resume() {
        Progress::Panicked(panic) => Err(SqlError::new(ErrorClass::Other, panic.to_string())),
        _ => result.take().expect("a database in memory never calls the host"),
    }
}

fn rebuild(log: &str, definition: &str, records: &[Row]) -> Result<Content, SqlError> {
    let source = Database::open_in_memory()?.connect()?;
    source.execute_batch(&format!("BEGIN; {definition}"))?;
    let insert = format!("INSERT INTO {} VALUES (?, ?, ?, ?, ?, ?, ?, ?)", quote_name(log));
    let mut insert = source.prepare(&insert)?;
    for record in records {
        // An audit puts the rowid first.
        drain(&mut insert, &record[1..])?;
    }
    let mut target = Database::open_in_memory()?.connect()?;
    target.register_function(HARNESS_FUNCTION.0, HARNESS_FUNCTION.1)?;
    target.register_undeclared_function(UNDECLARED_FUNCTION, HARNESS_FUNCTION.1)?;
    target.register_collation(HARNESS_COLLATION.0, HARNESS_COLLATION.1)?;
    target.rebuild_from(&source, log)?;
    Content::read(&mut |sql| rows_of(&target, sql), Dialect::default())
}
