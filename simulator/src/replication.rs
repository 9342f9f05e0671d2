//! What a run observed of a source and its replica: the part of the history that `replica` reads.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::case::ConnectionId;
use crate::content::{Audit, Content};
use crate::sql::OWN_TABLES;
use crate::target::{Connection, LogEntry, LogPosition, query};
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
    /// All that replication must carry over.
    pub content: Content,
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
        let ask = &mut |sql: &str| Ok(query(connection, sql)?.rows);
        ask("BEGIN")?;
        let state = connection.log_position().and_then(|position| {
            let Some(position) = position else { return Ok(None) };
            let mut content = Content::read(ask)?;
            // The schema cookie, which comes first, is each side's own.
            content.header.drain(..content.header.len().min(1));
            content.schema.retain(|row| {
                !row.get(1)
                    .and_then(|name| name.as_str())
                    .is_some_and(|it| OWN_TABLES.contains(&it))
            });
            Ok(Some(Self { position, content }))
        });
        ask("COMMIT").and(state)
    }
}

impl Look {
    pub fn state(&self) -> Option<&State> {
        self.sight.as_ref().ok()?.as_ref()
    }
}
