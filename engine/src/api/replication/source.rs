//! Reading a database's log.

use std::io::{BufWriter, Write};
use std::time::Duration;

use super::Entry;
use crate::change::binlog::{Hash, LogTable, Position, Sink, StreamWriter};
use crate::exec::Context;
use crate::exec::binlog::{send_check, send_snapshot};
use crate::{Connection, Database, ErrorCode, InterruptHandle, Result, planted};

/// Reads the replication log of a database, through a connection of its own.
///
/// It gives out only what a crash can't take back. If commits haven't reached the disk, as under
/// `PRAGMA synchronous = NORMAL`, it syncs them first. Reading fails if the log is off.
///
/// If another program has written to the database, it first commits a transaction of its own, with
/// a hash of each table. A replica that no longer matches stops there.
#[derive(Debug)]
pub struct Source {
    pub(super) connection: Connection,
    has_warned: bool,
    /// The log that a replica was last found to follow. Sending checks that again.
    followed: Option<Hash>,
    /// The data version of which a check was last sent because the seal was broken.
    checked_version: Option<u32>,
}

impl Source {
    /// Connects to the database. This reads nothing.
    pub fn new(database: &Database) -> Result<Self> {
        Ok(Self {
            connection: database.connect()?,
            has_warned: false,
            followed: None,
            checked_version: None,
        })
    }

    /// Sets how long it waits for a lock, as `PRAGMA busy_timeout` does.
    pub fn set_busy_timeout(&mut self, timeout: Duration) -> Result<()> {
        let timeout_ms = i32::try_from(timeout.as_millis()).unwrap_or(i32::MAX);
        self.connection.execute_batch(&format!("PRAGMA busy_timeout = {timeout_ms}"))
    }

    /// A handle by which another thread can stop a wait or a snapshot.
    pub fn interrupt_handle(&self) -> InterruptHandle {
        self.connection.interrupt_handle()
    }

    /// Waits until there is something to send to a replica at the position `after`: a transaction,
    /// or word that another program has written. With `None` it waits until the log is on. Returns
    /// `false` if `timeout` has passed first.
    ///
    /// It waits as [`Connection::wait_for_changes`] does.
    pub fn wait_for_entries(&mut self, after: Option<u64>, timeout: Duration) -> Result<bool> {
        self.connection.session.get_mut().wait_until(timeout, |context| {
            let Some(after) = after else { return Ok(context.schema.has_replication_log()) };
            let newest = LogTable::open(context.pager, context.schema)?.newest()?;
            let is_checked = self.checked_version == Some(context.pager.data_version());
            Ok(newest.number != after || !(is_checked || context.pager.is_sealed()?))
        })
    }

    /// The number of the newest transaction, or 0 before the first.
    pub fn position(&mut self) -> Result<u64> {
        self.read_log(|log| Ok(log.newest()?.number))
    }

    /// The transaction that follows the one of that number, if there is one yet. It is an error if
    /// it has been purged, or if the log hasn't reached `number`.
    pub fn entry_after(&mut self, number: u64) -> Result<Option<Entry>> {
        let mut stream = StreamWriter(Vec::new());
        let is_sealed = self.reseal()?;
        let last = self.read_log(|log| {
            let start = log.position(number)?;
            Ok(log.send(start, 1, &mut stream)?.number)
        })?;
        if last == number && !is_sealed && !std::mem::replace(&mut self.has_warned, true) {
            log::warn!(
                "another program may have written to the source, so its replicas may differ: \
                 its next commit will tell them"
            );
        }
        Ok((last > number).then_some(Entry { number: last, is_snapshot: false, bytes: stream.0 }))
    }

    /// The whole database, for a new replica. [`Self::write_snapshot`] needs less memory.
    pub fn snapshot(&mut self) -> Result<Entry> {
        let mut bytes = Vec::new();
        let number = self.write_snapshot(&mut bytes)?;
        Ok(Entry { number, is_snapshot: true, bytes })
    }

    /// Writes all transactions after the one of that number, and flushes `out`. Returns the number
    /// of the newest, which is the `after` of the next call.
    pub fn write_entries(&mut self, after: u64, out: impl Write) -> Result<u64> {
        let mut stream = StreamWriter(BufWriter::new(out));
        let last = self.send_rest(false, &mut stream, |log| log.position(after))?.number;
        stream.flush().map(|()| last)
    }

    /// Writes the whole database, and flushes `out`. Returns the number of the last transaction
    /// that it includes. Writers go on meanwhile.
    pub fn write_snapshot(&mut self, out: impl Write) -> Result<u64> {
        let mut stream = StreamWriter(BufWriter::new(out));
        let last = self.send_snapshot(&mut stream)?;
        stream.flush().map(|()| last)
    }

    /// Deletes the transactions up to and including that number. A replica that lacks any of them
    /// will need a snapshot.
    pub fn purge(&mut self, through: u64) -> Result<()> {
        self.connection.execute_batch(&format!("PRAGMA binlog_purge = {through}"))
    }

    pub(super) fn send_snapshot(&mut self, sink: &mut dyn Sink) -> Result<u64> {
        self.reseal()?;
        self.read_durable(|context| send_snapshot(context, sink))
    }

    /// Fails unless a replica at that position follows this log.
    pub(super) fn require_follower(&mut self, replica: Position) -> Result<()> {
        if self.followed != Some(replica.source) {
            self.read_log(|log| replica.require_source(&log.newest()?.source))?;
            self.followed = Some(replica.source);
        }
        Ok(())
    }

    /// Sends all that a replica lacks, if its history is the start of this one. With `checks`, the
    /// replica must then show that it holds the same.
    pub(super) fn send_to_replica(
        &mut self,
        replica: Position,
        checks: bool,
        sink: &mut dyn Sink,
    ) -> Result<Position> {
        self.send_rest(checks, sink, |log| {
            replica.require_source(&log.newest()?.source)?;
            replica.require_hash(&log.position(replica.number)?.hash).map(|()| replica)
        })
    }

    /// Sends the transactions after `start`, and a check if the log may not tell everything.
    ///
    /// As a rule that takes one snapshot, which a busy writer with a journal makes hard to get.
    fn send_rest(
        &mut self,
        checks: bool,
        sink: &mut dyn Sink,
        start: impl Fn(&mut LogTable<'_>) -> Result<Position>,
    ) -> Result<Position> {
        let mut send = |context: &mut Context<'_>| {
            let mut log = LogTable::open(context.pager, context.schema)?;
            let start = start(&mut log)?;
            let reached = log.send(start, u64::MAX, sink)?;
            let is_sealed = context.pager.is_sealed()?;
            if checks || !is_sealed {
                send_check(context, sink)?;
            }
            Ok((reached, (!is_sealed).then(|| context.pager.data_version())))
        };
        let if_sealed = |context: &mut Context<'_>| {
            LogTable::open(context.pager, context.schema)?;
            context.pager.is_sealed()?.then(|| send(context)).transpose()
        };
        let (reached, checked_version) = match self.read_durable(if_sealed)? {
            Some(sent) => sent,
            None => self.reseal().and_then(|_| self.read_durable(send))?,
        };
        self.checked_version = checked_version;
        Ok(reached)
    }

    /// If another program has written to the database, commits a transaction that tells replicas so.
    /// Returns whether the log then accounts for all that the database holds: it may be read-only,
    /// or another connection may be writing, whose commit will do the same.
    fn reseal(&mut self) -> Result<bool> {
        let is_sealed = self.connection.session.get_mut().read(|context| {
            LogTable::open(context.pager, context.schema)?;
            context.pager.is_sealed()
        })?;
        if is_sealed || self.connection.session.get_mut().store().is_read_only() {
            return Ok(is_sealed);
        }
        match self.connection.execute_batch("BEGIN IMMEDIATE; COMMIT") {
            Err(error) if matches!(error.code(), ErrorCode::Busy | ErrorCode::ReadOnly) => {
                Ok(false)
            }
            outcome => outcome.map(|()| true),
        }
    }

    fn read_log<T>(&mut self, read: impl FnOnce(&mut LogTable<'_>) -> Result<T>) -> Result<T> {
        self.read_durable(|context| read(&mut LogTable::open(context.pager, context.schema)?))
    }

    fn read_durable<T>(&mut self, read: impl FnOnce(&mut Context<'_>) -> Result<T>) -> Result<T> {
        self.connection.session.get_mut().read(|context| {
            if !planted!(UnsyncedCommitShipped) {
                context.pager.make_snapshot_durable()?;
            }
            read(context)
        })
    }
}
