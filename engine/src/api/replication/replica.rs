//! Applying a log.

use std::io::{BufReader, Read};

use super::batch::Batch;
use super::{Entry, Source};
use crate::api::session::{NO_SNAPSHOT, Replay, Session};
use crate::change::binlog::{LogTable, Position, read_entry, read_replica_position, read_stream};
use crate::exec::binlog::{differences, digests, trusted_position};
use crate::{Connection, Error, ErrorCode, Result};

/// A database that follows a [`Source`]. It refuses other writes, until `PRAGMA binlog = on`
/// promotes it.
///
/// Each entry is applied in one transaction, which also records the replica's position. So an entry
/// takes effect exactly once, whatever fails, and one that the replica already has is passed over.
/// Other connections can read the database meanwhile.
#[derive(Debug)]
pub struct Replica {
    connection: Connection,
}

impl Replica {
    /// Takes a connection to an empty database, or to one that is a replica already. It must have
    /// the registered functions that the source's statements and schema call.
    pub fn new(connection: Connection) -> Self {
        Self { connection }
    }

    /// The connection, for queries and settings.
    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// The number of the last transaction that it has, or `None` before its snapshot.
    pub fn position(&mut self) -> Result<Option<u64>> {
        Ok(self.stored_position()?.map(|position| position.number))
    }

    /// Applies what it lacks of the source, or a snapshot if it is new. Returns its position, which
    /// is durable by then, so the source can purge up to it.
    ///
    /// It fails if another program's write, to either file, has made the two differ. The replica's
    /// file is closed to those who may not read the source's.
    pub fn catch_up(&mut self, source: &mut Source) -> Result<u64> {
        let Some(mut position) = self.session().read(trusted_position)? else {
            let reached = source.send_snapshot(&mut Replay::new(self.session()))?;
            return self.make_durable().map(|()| reached);
        };
        source.require_follower(position)?;
        self.connection.restrict_to(&source.connection)?;
        // A writer that is faster than the replica must not keep this from ending.
        let mut end = None;
        while end.is_none_or(|end| position.number <= end) {
            match self.apply_batch(source, &mut position) {
                Ok(true) => break,
                Ok(false) if end.is_none() => end = Some(source.position()?),
                Ok(false) => {}
                // Another process may have moved the replica on, and the source purged behind it.
                Err(error) if error.code() == ErrorCode::Error => match self.stored_position() {
                    Ok(Some(now)) if now != position => position = now,
                    _ => return Err(error),
                },
                Err(error) => return Err(error),
            }
        }
        if !self.is_sealed()? {
            position = source.send_to_replica(position, true, &mut Replay::new(self.session()))?;
        }
        self.make_durable().map(|()| position.number)
    }

    /// Applies some of what follows `position`, and moves that on. Returns whether it was all.
    fn apply_batch(&mut self, source: &mut Source, position: &mut Position) -> Result<bool> {
        let (mut batch, mut replay) = (Batch::new(), Replay::new(self.session()));
        let sent = source.send_to_replica(*position, false, &mut batch);
        read_stream(batch.whole_entries(), &mut replay)?;
        *position = match (batch.is_full, batch.reached) {
            (false, _) => sent?,
            (true, Some(reached)) => reached,
            // One transaction is larger than a batch.
            (true, None) => source.send_to_replica(*position, false, &mut replay)?,
        };
        Ok(!batch.is_full || batch.reached.is_none())
    }

    /// Applies one entry. An error leaves the replica as it was.
    pub fn apply(&mut self, entry: &Entry) -> Result<()> {
        read_stream(entry.as_bytes(), &mut Replay::new(self.session()))
    }

    /// Applies entries as they arrive, until `input` ends. Returns its position. That is durable
    /// by then, and whenever `input` has run dry between two entries. After an error it has the
    /// entries before the one that failed.
    pub fn apply_stream(&mut self, input: impl Read) -> Result<Option<u64>> {
        apply_arriving(input, &mut Replay::new(self.session()))?;
        self.end_stream()
    }

    /// Like [`Self::apply_stream`], for a stream that begins with a snapshot. That replaces all that
    /// the replica holds, whatever its position and source were.
    pub fn resynchronise_from_stream(&mut self, input: impl Read) -> Result<Option<u64>> {
        let mut replay = Replay::starting_over(self.session());
        apply_arriving(input, &mut replay)?;
        let has_started_over = replay.has_started_over();
        drop(replay);
        if !has_started_over {
            return Err(Error::new(ErrorCode::Misuse, NO_SNAPSHOT));
        }
        self.end_stream()
    }

    fn end_stream(&mut self) -> Result<Option<u64>> {
        self.make_durable()?;
        let position = self.session().read(trusted_position)?;
        if position.is_some() && !self.is_sealed()? {
            log::warn!(
                "an earlier version made this replica, so it may differ from its source unnoticed: \
                 .replicate FILE compares them once, and --resync replaces it"
            );
        }
        Ok(position.map(|position| position.number))
    }

    /// Replaces all that the replica holds with a snapshot, whatever its position and source were.
    /// A database that has tables and is no replica is refused.
    pub fn resynchronise(&mut self, snapshot: &Entry) -> Result<()> {
        read_stream(snapshot.as_bytes(), &mut Replay::starting_over(self.session()))
    }

    /// Like [`Self::resynchronise`], without holding the snapshot in memory. Returns the position.
    pub fn resynchronise_from(&mut self, source: &mut Source) -> Result<u64> {
        let reached = source.send_snapshot(&mut Replay::starting_over(self.session()))?;
        self.make_durable().map(|()| reached)
    }

    /// The names of the tables and views whose rows, definition, indexes or triggers differ from
    /// the source's as they are now, in order. `PRAGMA user_version` and `PRAGMA application_id`
    /// are listed too if they differ.
    pub fn differences(&mut self, source: &mut Source) -> Result<Vec<String>> {
        let position = self.stored_position()?;
        let theirs = source.connection.session.get_mut().read(|context| {
            if let Some(position) = position.filter(|_| context.schema.has_replication_log()) {
                let newest = LogTable::open(context.pager, context.schema)?.newest()?;
                position.require_source(&newest.source)?;
            }
            digests(context)
        })?;
        Ok(differences(&self.session().read(digests)?, &theirs))
    }

    fn session(&mut self) -> &mut Session {
        self.connection.session.get_mut()
    }

    fn stored_position(&mut self) -> Result<Option<Position>> {
        self.session().read(|context| read_replica_position(context.pager, context.schema))
    }

    fn is_sealed(&mut self) -> Result<bool> {
        self.session().read(|context| context.pager.is_sealed())
    }

    fn make_durable(&mut self) -> Result<()> {
        self.session().read(|context| context.pager.make_snapshot_durable())
    }
}

/// A stream that is followed never ends, so the replica syncs before each read that may block.
fn apply_arriving(input: impl Read, replay: &mut Replay<'_>) -> Result<()> {
    let mut input = BufReader::new(input);
    while read_entry(&mut input, replay)? {
        if input.buffer().is_empty() {
            replay.make_durable()?;
        }
    }
    Ok(())
}
