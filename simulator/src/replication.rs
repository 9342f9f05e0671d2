//! What a run observed of a source and its replica: the part of the history that `replica` reads.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::case::ConnectionId;
use crate::content::{Audit, Content};
use crate::sql::{Dialect, OWN_TABLES};
use crate::target::{Connection, LogEntry, LogPosition, rows_of};
use crate::value::{Row, SqlError};
use crate::world::Moment;

#[derive(Debug, Default)]
pub(crate) struct Replication {
    /// In order. Every state that the source committed is among them, and so may be some that it gave up.
    pub looks: Vec<Look>,
    /// In order.
    pub shipments: Vec<Shipment>,
    /// In order.
    pub deliveries: Vec<Delivery>,
    /// By step: the rows of `SHOW WARNINGS` after its statement, if there were any.
    pub warnings: BTreeMap<usize, Vec<Row>>,
    /// How often the replica crashed.
    pub crashes: usize,
    /// Of the replica, at the end.
    pub audit: Option<(Moment, Audit)>,
}

/// A source or a replica at one position of the log.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct State {
    pub position: LogPosition,
    // The rest is all that replication must carry over, as in a `Content`.
    header: Row,
    pub schema: Vec<Row>,
    /// A run keeps a state for each commit, so states share the rows that they have in common.
    tables: Vec<(String, Vec<Rc<Row>>)>,
}

/// What a database was found to be. It has no state if it is no source, or no replica yet.
pub(crate) type Sight = Result<Option<State>, SqlError>;

/// What the target finds in a copy of the source's files.
#[derive(Debug)]
pub(crate) struct Look {
    /// When the copy was made.
    pub at: Moment,
    /// The step of the crash that it follows.
    pub step: Option<usize>,
    pub follows_crash: bool,
    pub sight: Sight,
}

/// One reading of the source's log.
#[derive(Clone, Debug, Hash)]
pub(crate) struct Shipment {
    pub step: Option<usize>,
    pub conn: ConnectionId,
    pub end: Moment,
    /// The number of the newest transaction that the replica has, or is given now.
    pub reached: Option<u64>,
    /// The number after which the source would not go on, and what it said.
    pub refusal: Option<(u64, SqlError)>,
}

/// The replica, after it was given an entry.
#[derive(Debug)]
pub(crate) struct Delivery {
    pub step: Option<usize>,
    pub at: Moment,
    pub entry: Rc<LogEntry>,
    /// A crash or an I/O error cut it short, and this is what was found afterwards.
    pub was_interrupted: bool,
    pub sight: Sight,
}

impl State {
    /// Reads the position and the content in one snapshot.
    pub fn read(connection: &dyn Connection) -> Sight {
        let ask = &mut |sql: &str| rows_of(connection, sql);
        ask("BEGIN")?;
        let state = connection.log_position().and_then(|position| {
            let Some(position) = position else { return Ok(None) };
            let Content { mut header, mut schema, tables } =
                Content::read(ask, Dialect::default())?;
            // The schema cookie, which comes first, is each side's own.
            header.drain(..header.len().min(1));
            schema.retain(|row| {
                !row.get(1)
                    .and_then(|name| name.as_str())
                    .is_some_and(|it| OWN_TABLES.contains(&it))
            });
            let shareable =
                |(name, rows): (_, Vec<_>)| (name, rows.into_iter().map(Rc::new).collect());
            let tables = tables.into_iter().map(shareable).collect();
            Ok(Some(Self { position, header, schema, tables }))
        });
        ask("COMMIT").and(state)
    }

    /// Gives up its own copy of each row that `other` has too.
    pub fn share_rows(&mut self, other: &Self) {
        for (name, rows) in &mut self.tables {
            let Some((_, others)) = other.tables.iter().find(|(it, _)| it == name) else {
                continue;
            };
            // Both are sorted.
            let mut others = others.iter().peekable();
            for row in rows {
                while let Some(&other) = others.peek() {
                    match other.cmp(row) {
                        Ordering::Less => {}
                        Ordering::Equal => *row = other.clone(),
                        Ordering::Greater => break,
                    }
                    others.next();
                }
            }
        }
    }

    /// One of the workload's tables that isn't empty.
    pub fn table_with_rows(&self) -> Option<&str> {
        let mut filled = self.tables.iter().filter(|(_, rows)| !rows.is_empty());
        filled.find(|(name, _)| !name.starts_with("sqlite_")).map(|(name, _)| name.as_str())
    }

    pub fn to_content(&self) -> Content {
        let own = |rows: &[Rc<Row>]| rows.iter().map(|row| Row::clone(row)).collect();
        let tables = self.tables.iter().map(|(name, rows)| (name.clone(), own(rows))).collect();
        Content { header: self.header.clone(), schema: self.schema.clone(), tables }
    }
}

impl Look {
    pub fn state(&self) -> Option<&State> {
        self.sight.as_ref().ok()?.as_ref()
    }
}
