//! The replication log, and replicas.

mod crashes;
mod databases;
mod following;
mod logging;
mod refusals;
mod streams;

use std::sync::Arc;

use shakedown_engine::replication::{Entry, Replica, Source};
use shakedown_engine::{Connection, Database};

use super::content::{content, values};
use crate::disk::Disk;

const FORMATS: [&str; 3] = ["statement", "mixed", "row"];

/// A source, and a replica with another clock that scans in the opposite order.
struct Twins {
    database: Database,
    connection: Connection,
    source: Source,
    replica: Replica,
}

impl Twins {
    fn new(format: &str, setup: &str) -> Self {
        let database = Database::open_in_memory().unwrap();
        let connection = database.connect().unwrap();
        let script = format!("{setup}; PRAGMA binlog = on; PRAGMA binlog_format = {format}");
        connection.execute_batch(&script).unwrap();
        let mut source = Source::new(&database).unwrap();
        let mut replica = replica_on(&Arc::default());
        replica.connection().execute_batch("PRAGMA reverse_unordered_selects = on").unwrap();
        replica.catch_up(&mut source).unwrap();
        Self { database, connection, source, replica }
    }

    /// Runs a script on the source, and returns the entries that it made, which the replica lacks.
    #[track_caller]
    fn write(&mut self, script: &str) -> Vec<Entry> {
        self.connection.execute_batch(script).unwrap();
        self.pending()
    }

    fn pending(&mut self) -> Vec<Entry> {
        let reached = self.replica.position().unwrap().unwrap();
        let numbers = reached..self.source.position().unwrap();
        numbers.map(|number| self.source.entry_after(number).unwrap().unwrap()).collect()
    }

    /// Runs a script and replicates it. Returns, for each statement logged, whether it was as text.
    #[track_caller]
    fn replicate(&mut self, script: &str) -> Vec<bool> {
        let entries = self.write(script);
        self.replica.catch_up(&mut self.source).unwrap();
        self.assert_equal(script);
        let statements = entries.iter().flat_map(|entry| entry.statements().unwrap());
        statements.map(|statement| statement.sql.is_some()).collect()
    }

    #[track_caller]
    fn assert_equal(&mut self, after: &str) {
        let committed = content(&self.database.connect().unwrap());
        assert_eq!(content(self.replica.connection()), committed, "after {after}");
        assert_eq!(self.replica.differences(&mut self.source).unwrap(), [""; 0], "after {after}");
    }
}

fn replica_on(disk: &Arc<Disk>) -> Replica {
    Replica::new(disk.database().unwrap().connect().unwrap())
}
