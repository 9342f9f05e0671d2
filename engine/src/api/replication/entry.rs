//! One entry of the log, in memory.

use crate::Result;
use crate::change::binlog::{Event, Events, Hash, Header, Sink, read_stream};

/// One transaction, or a snapshot of the whole database.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub(super) number: u64,
    pub(super) is_snapshot: bool,
    pub(super) bytes: Vec<u8>,
}

/// How one statement of a transaction was logged. For the simulator's `replica` check.
#[doc(hidden)]
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoggedStatement {
    /// Its text, if the replica runs it again. `None` if only its effects were logged.
    pub sql: Option<String>,
    /// Whether it was logged as text although it is unsafe.
    pub warned: bool,
}

impl Entry {
    /// The number of the transaction, or of the last one that the snapshot includes.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Whether it holds the whole database.
    pub fn is_snapshot(&self) -> bool {
        self.is_snapshot
    }

    /// The entry as it stands in a stream.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The statements that changed something, in order. A snapshot has none.
    #[doc(hidden)]
    pub fn statements(&self) -> Result<Vec<LoggedStatement>> {
        let mut list = StatementList::default();
        read_stream(self.as_bytes(), &mut list).map(|()| list.0)
    }
}

#[derive(Default)]
struct StatementList(Vec<LoggedStatement>);

impl Sink for StatementList {
    fn begin(&mut self, _: &Header) -> Result<()> {
        Ok(())
    }

    fn part(&mut self, events: &[u8], _: &Hash) -> Result<()> {
        for event in Events(events) {
            match (event?, self.0.last_mut()) {
                (Event::Statement { .. }, _) => self.0.push(LoggedStatement::default()),
                (Event::Text(text), Some(last)) => {
                    *last = LoggedStatement { sql: Some(text.sql.to_owned()), warned: text.warned };
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn end(&mut self, _: &Hash) -> Result<()> {
        Ok(())
    }
}
