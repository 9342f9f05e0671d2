//! Lays a timeline out as the cells of a table.

use minijinja::{Value, context};

use super::processes::Layout;
use crate::campaign::timeline::{Content, Mark, Row, Timeline};
use crate::case::{Call, ConnectionId, FileRole};

const WAL_HEADER_BYTES: u64 = 32;
const FRAME_HEADER_BYTES: u64 = 24;

pub(super) fn draw(timeline: &Timeline, layout: &Layout, page_size: u32) -> Value {
    let mut canvas = Canvas {
        lanes: &timeline.lanes,
        running: running_at_start(timeline),
        page_size: page_size.into(),
    };
    let rows: Vec<Value> = timeline.rows.iter().map(|row| canvas.row(row)).collect();
    let lanes = Value::from_iter(timeline.lanes.iter().map(|&conn| layout.connection(conn)));
    context! { lanes, omitted => timeline.omitted, rows }
}

/// The connections whose statement began in the rows that were left out.
fn running_at_start(timeline: &Timeline) -> Vec<ConnectionId> {
    let begins_midway = |&conn: &ConnectionId| {
        let first = timeline.rows.iter().find(|row| row.conn == Some(conn));
        first.is_some_and(|row| matches!(row.content, Content::Calls { .. } | Content::End { .. }))
    };
    timeline.lanes.iter().copied().filter(begins_midway).collect()
}

struct Canvas<'a> {
    lanes: &'a [ConnectionId],
    /// The connections that are in the middle of a statement.
    running: Vec<ConnectionId>,
    page_size: u64,
}

impl Canvas<'_> {
    fn row(&mut self, row: &Row) -> Value {
        let step = row.step.map(|step| step + 1);
        let (kind, own) = match &row.content {
            Content::Event { text, is_crash } => {
                return context! { step, banner => if *is_crash { "crash" } else { "event" }, text };
            }
            Content::Failure { text } if row.conn.is_none() => {
                return context! { step, banner => "failure", text };
            }
            Content::Failure { text } => ("failure", context! { text }),
            Content::Start { text, by_harness } => {
                self.running.extend(row.conn);
                (if *by_harness { "start aside" } else { "start" }, context! { text, step })
            }
            Content::End { text, is_error } => {
                self.running.retain(|&conn| Some(conn) != row.conn);
                (if *is_error { "end error" } else { "end" }, context! { text })
            }
            Content::Calls { marks } => (
                "calls",
                context! { marks => Value::from_iter(marks.iter().map(|mark| self.mark(mark))) },
            ),
        };
        let cells = self.lanes.iter().map(|lane| match row.conn {
            Some(conn) if conn == *lane => context! { kind, ..own.clone() },
            _ => context! { kind => if self.running.contains(lane) { "paused" } else { "idle" } },
        });
        context! { cells => Value::from_iter(cells) }
    }

    fn mark(&self, mark: &Mark) -> Value {
        let times = if mark.count > 1 { format!(" ×{}", mark.count) } else { String::new() };
        let file = match mark.file {
            FileRole::Database => " db",
            FileRole::Wal => " WAL",
            FileRole::Journal => " journal",
            FileRole::Replica | FileRole::Other => "",
        };
        let name = mark.call.map_or("other".to_owned(), |call| format!("{call:?}").to_lowercase());
        let text = match (mark.call, self.extent(mark)) {
            (None, _) => format!("… {} calls …", mark.count),
            (Some(Call::Read | Call::Write), Some(extent)) => format!("{name}{file} {extent}"),
            (Some(Call::Lock | Call::Map | Call::Barrier | Call::Sleep), _) => {
                format!("{name}{times}")
            }
            _ => format!("{name}{file}{times}"),
        };
        context! { call => name, text, fault => mark.fault.map(|kind| kind.name()) }
    }

    /// The first and last page or frame that the calls touched.
    fn extent(&self, mark: &Mark) -> Option<String> {
        let frame_bytes = self.page_size + FRAME_HEADER_BYTES;
        let (unit, [first, last]) = match mark.file {
            FileRole::Database => ("page", mark.offsets.map(|offset| offset / self.page_size + 1)),
            FileRole::Wal => {
                let frame = |offset: u64| {
                    offset.checked_sub(WAL_HEADER_BYTES).map_or(0, |it| it / frame_bytes + 1)
                };
                ("frame", mark.offsets.map(frame))
            }
            FileRole::Journal | FileRole::Replica | FileRole::Other => return None,
        };
        Some(match (first, last) {
            (0, 0) => "header".to_owned(),
            (0, _) => format!("header to frame {last}"),
            _ if first == last => format!("{unit} {first}"),
            _ => format!("{unit}s {first}…{last}"),
        })
    }
}
