//! A run as a picture: a lane for each connection, with time going down in rows.
//!
//! Only one connection runs at a time, so each row holds one thing: a statement's start, its end,
//! or the calls that one connection made before another took over. A statement is a box from its
//! start to its end. Where two boxes stand side by side, their calls interleaved just as the rows do.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::case::{Call, ConnectionId, FaultKind, FileRole, inline_parameters};
use crate::history::{History, Occasion, Operation, Origin, Outcome, Record, Sql};
use crate::sql::Kind;
use crate::verdict::Failure;
use crate::world::{IoEvent, Moment, Request};

/// How many rows are kept. They are those that lead up to the failure.
const MAX_ROWS: usize = 400;

/// How many marks a row shows. A longer run of calls loses its middle, though never a fault.
const MAX_MARKS: usize = 14;

/// How much of a statement or a result is shown.
const MAX_CHARACTERS: usize = 240;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Timeline {
    pub lanes: Vec<ConnectionId>,
    pub rows: Vec<Row>,
    /// How many earlier rows were left out.
    pub omitted: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Row {
    /// None for what happens to a process, or to the machine.
    pub conn: Option<ConnectionId>,
    pub step: Option<usize>,
    #[serde(flatten)]
    pub content: Content,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "snake_case")]
pub(crate) enum Content {
    Start { text: String, by_harness: bool },
    Calls { marks: Vec<Mark> },
    End { text: String, is_error: bool },
    Event { text: String, is_crash: bool },
    Failure { text: String },
}

/// Consecutive calls of one kind, on one file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Mark {
    /// None for calls that were left out.
    pub call: Option<Call>,
    pub file: FileRole,
    pub count: usize,
    /// The first byte of the first call, and the last byte of the last.
    pub offsets: [u64; 2],
    pub fault: Option<FaultKind>,
}

impl Timeline {
    pub fn new(history: &History, failure: &Failure) -> Self {
        let mut rows = Vec::new();
        for row in rows_in_order(history, failure) {
            append(&mut rows, row);
        }
        let end = failure_position(&rows, failure);
        // What was still running is followed to its end, and what began later is left out.
        let mut later = rows.split_off(end);
        let mut running = running_after(&rows);
        later.retain(|row| match row.content {
            Content::End { .. } => {
                running.iter().position(|&it| it == row.conn).map(|at| running.remove(at)).is_some()
            }
            _ => running.contains(&row.conn),
        });
        let text = shorten(&failure.summary);
        rows.push(Row {
            conn: failure.conn,
            step: failure.step,
            content: Content::Failure { text },
        });
        rows.extend(later.into_iter().take(MAX_ROWS / 4));
        let omitted = rows.len().saturating_sub(MAX_ROWS);
        rows.drain(..omitted);
        rows.iter_mut().for_each(Row::abridge);
        let mut lanes: Vec<ConnectionId> = rows.iter().filter_map(|row| row.conn).collect();
        lanes.sort_unstable();
        lanes.dedup();
        Self { lanes, rows, omitted }
    }
}

impl Row {
    fn abridge(&mut self) {
        let Content::Calls { marks } = &mut self.content else { return };
        let middle = MAX_MARKS / 2..marks.len().saturating_sub(MAX_MARKS / 2);
        for (index, mut mark) in std::mem::take(marks).into_iter().enumerate() {
            if middle.len() > 1 && middle.contains(&index) && mark.fault.is_none() {
                mark = Mark { call: None, file: FileRole::Other, ..mark };
            }
            add_mark(marks, mark);
        }
    }
}

/// The workload, and of the harness's own operations those that failed the check or met a fault.
fn rows_in_order(history: &History, failure: &Failure) -> Vec<Row> {
    let is_culprit = |record: &Record| {
        let has_sql = record.sql().map(|sql| &*sql.text) == failure.sql.as_deref();
        record.step == failure.step && Some(record.conn) == failure.conn && has_sql
    };
    let is_shown = |record: &&Record| match record.operation {
        Operation::Connect | Operation::Close => record.step.is_some() || is_culprit(record),
        _ => record.origin == Origin::Workload || record.faulted || is_culprit(record),
    };
    let mut rows: BTreeMap<(Moment, u8), Row> = BTreeMap::new();
    for record in history.records.iter().filter(is_shown) {
        let row = |content| Row { conn: Some(record.conn), step: record.step, content };
        rows.insert((record.start, 0), row(start_of(record)));
        rows.insert((record.end, 2), row(end_of(record)));
    }
    let mut hidden: BTreeMap<(ConnectionId, Moment), Moment> = BTreeMap::new();
    hidden.extend(
        history.records.iter().filter(|it| !is_shown(it)).map(|it| ((it.conn, it.start), it.end)),
    );
    for event in &history.io {
        let around = hidden.range((event.conn, Moment(0))..=(event.conn, event.at)).next_back();
        let is_hidden = event.step.is_none() || around.is_some_and(|(_, &end)| event.at <= end);
        if !is_hidden || event.fault.is_some() {
            rows.insert((event.at, 1), call_row(event));
        }
    }
    for inspection in &history.inspections {
        let (text, is_crash) = match inspection.occasion {
            Occasion::Live => continue,
            Occasion::Reopen if inspection.step.is_none() => continue,
            Occasion::Reopen => ("every connection is closed", false),
            Occasion::ProcessKill if history.settings.processes.are_several() => {
                ("the kill leaves no process", true)
            }
            Occasion::ProcessKill => ("the process is killed", true),
            Occasion::PowerLoss => ("power loss", true),
        };
        let content = Content::Event { text: text.to_owned(), is_crash };
        rows.insert((inspection.at, 3), Row { conn: None, step: inspection.step, content });
    }
    for kill in &history.kills {
        let text = format!("process {} is killed, and the others go on", kill.process);
        let content = Content::Event { text, is_crash: true };
        rows.insert((kill.at, 3), Row { conn: None, step: kill.step, content });
    }
    rows.into_values().collect()
}

fn start_of(record: &Record) -> Content {
    let with_parameters = |sql: &Sql| inline_parameters(&sql.text, &sql.params);
    let text = match &record.operation {
        Operation::Connect => "connect".to_owned(),
        Operation::Close => "close".to_owned(),
        Operation::Execute(sql) => with_parameters(sql),
        Operation::Prepare(sql) => format!("prepare: {}", sql.text),
        Operation::Start(_, sql) => format!("start to read: {}", with_parameters(sql)),
        Operation::Continue(slot) => format!("read on from statement {slot}"),
        Operation::Reset(slot) => format!("reset statement {slot}"),
    };
    let by_harness = record.origin != Origin::Workload || record.sql().is_none();
    Content::Start { text: shorten(&text), by_harness }
}

fn end_of(record: &Record) -> Content {
    let rows = record.rows().map_or(&[][..], |rows| &rows.rows);
    let row_text =
        |row: &crate::value::Row| Vec::from_iter(row.iter().map(ToString::to_string)).join(", ");
    let kind = record.executed().map(|sql| sql.kind);
    let text = match (&record.outcome, rows) {
        (Outcome::Done(_), _) if matches!(record.operation, Operation::Connect) => "ok".to_owned(),
        (Outcome::Rejected(error) | Outcome::Failed(error), _) => error.message.clone(),
        (Outcome::Interrupted, _) => "never returns".to_owned(),
        (_, []) if kind == Some(Kind::Write) => format!("ok, {} changed", record.after.changes),
        (_, []) if kind == Some(Kind::Query) => "no rows".to_owned(),
        (_, []) => "ok".to_owned(),
        (_, [row]) => row_text(row),
        (_, _) => {
            let listed = rows.iter().take(MAX_CHARACTERS).map(|row| format!("({})", row_text(row)));
            format!("{} rows: {}", rows.len(), Vec::from_iter(listed).join(" "))
        }
    };
    Content::End { text: shorten(&text), is_error: record.rows().is_none() }
}

fn call_row(event: &IoEvent) -> Row {
    let Request { call, file, offset, length, .. } = event.request;
    let offsets = [offset, offset.saturating_add(length.saturating_sub(1))];
    let marks = vec![Mark { call: Some(call), file, count: 1, offsets, fault: event.fault }];
    Row { conn: Some(event.conn), step: event.step, content: Content::Calls { marks } }
}

/// Calls join the row before them for as long as one connection keeps running.
fn append(rows: &mut Vec<Row>, row: Row) {
    let last = rows.last_mut().filter(|last| last.conn == row.conn).map(|last| &mut last.content);
    match (last, row.content) {
        (Some(Content::Calls { marks }), Content::Calls { marks: more }) => {
            more.into_iter().for_each(|mark| add_mark(marks, mark));
        }
        (_, content) => rows.push(Row { content, ..row }),
    }
}

fn add_mark(marks: &mut Vec<Mark>, mark: Mark) {
    match marks.last_mut() {
        Some(last) if (last.call, last.file, last.fault) == (mark.call, mark.file, mark.fault) => {
            last.count += mark.count;
            last.offsets[1] = mark.offsets[1];
        }
        _ => marks.push(mark),
    }
}

/// Just after the last row of the step that failed.
fn failure_position(rows: &[Row], failure: &Failure) -> usize {
    let is_of_step = |row: &Row| {
        row.step == failure.step && (failure.conn.is_none() || row.conn == failure.conn)
    };
    rows.iter()
        .rposition(is_of_step)
        .filter(|_| failure.step.is_some())
        .map_or(rows.len(), |last| last + 1)
}

fn running_after(rows: &[Row]) -> Vec<Option<ConnectionId>> {
    let mut running = Vec::new();
    for row in rows {
        match row.content {
            Content::Start { .. } => running.push(row.conn),
            Content::End { .. } => running.retain(|&conn| conn != row.conn),
            _ => {}
        }
    }
    running
}

fn shorten(text: &str) -> String {
    match text.char_indices().nth(MAX_CHARACTERS) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.to_owned(),
    }
}
