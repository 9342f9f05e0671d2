//! Which process each connection is in.

use serde::{Deserialize, Serialize};

use super::ConnectionId;

/// Which simulated process something belongs to.
pub type ProcessId = u8;

/// The process of each connection, by its number. Those beyond the list are in process 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<ProcessId>")]
pub struct Processes(Vec<ProcessId>);

impl Processes {
    /// The process that the connection is in.
    pub fn of(&self, conn: ConnectionId) -> ProcessId {
        self.0.get(usize::from(conn)).copied().unwrap_or(0)
    }

    /// Whether any connection is outside process 0.
    pub fn are_several(&self) -> bool {
        !self.0.is_empty()
    }
}

impl From<Vec<ProcessId>> for Processes {
    fn from(mut list: Vec<ProcessId>) -> Self {
        list.truncate(list.iter().rposition(|&process| process != 0).map_or(0, |last| last + 1));
        Self(list)
    }
}

impl FromIterator<(ConnectionId, ProcessId)> for Processes {
    fn from_iter<I: IntoIterator<Item = (ConnectionId, ProcessId)>>(pairs: I) -> Self {
        let mut list = vec![0; usize::from(ConnectionId::MAX) + 1];
        pairs.into_iter().for_each(|(conn, process)| list[usize::from(conn)] = process);
        list.into()
    }
}
