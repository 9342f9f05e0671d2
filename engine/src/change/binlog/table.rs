//! Where a source keeps its log, and a replica its position: in tables of the database itself, so
//! that they commit, roll back and recover with the data.
//!
//! `sqlite_binlog` has a row for each part, and one for each transaction's end, whose `events` is
//! the format's version. The first row is the end of transaction 0, and names the log. Purging
//! keeps it, and the end of the last purged transaction:
//!
//! ```text
//! end 0 | end 6 | part 7 | part 7 | end 7 | part 8 | end 8 | part 9
//!         ^ purged up to here                                ^ of the open transaction
//! ```
//!
//! All that a writer needs is in the last row, so a rollback leaves nothing in memory to undo.

use super::{Hash, Header, Position, Sink, VERSION, chain, damaged, needs_resync, require_version};
use crate::catalog::{BINLOG_TABLE, REPLICA_TABLE, Schema};
use crate::limits::MAX_LENGTH;
use crate::storage::record::{self, Fields};
use crate::storage::{Pager, Seek, TableCursor};
use crate::{Error, ErrorCode, Result, ValueRef};

const FIRST_ID: i64 = 1;

/// A row of the log, without its events.
#[derive(Clone, Copy)]
struct Link {
    id: i64,
    number: u64,
    hash: Hash,
    is_end: bool,
}

pub(crate) struct LogTable<'p> {
    pager: &'p mut Pager,
    cursor: TableCursor,
}

impl<'p> LogTable<'p> {
    pub(crate) fn open(pager: &'p mut Pager, schema: &Schema) -> Result<Self> {
        let off = || Error::sql("the replication log is off: switch it on with PRAGMA binlog = on");
        let table = schema.table(BINLOG_TABLE).ok_or_else(off)?;
        Ok(Self { pager, cursor: TableCursor::new(table.root) })
    }

    /// Gives an empty log its name.
    pub(crate) fn start(&mut self) -> Result<()> {
        let mut hash = Hash::default();
        self.pager.io().fill_random(&mut hash);
        self.write(Link { id: FIRST_ID, number: 0, hash, is_end: true }, &[])
    }

    /// Adds a part to the open transaction.
    pub(crate) fn append(&mut self, events: &[u8]) -> Result<()> {
        let last = self.last()?;
        let (number, previous) = if last.is_end {
            let header = Header::transaction_after(self.position_of(last)?);
            (header.number(), header.hash())
        } else {
            (last.number, last.hash)
        };
        let id = last.id.checked_add(1).ok_or(ErrorCode::Full)?;
        let link = Link { id, number, hash: chain(&previous, events), is_end: events.is_empty() };
        self.write(link, events)
    }

    /// Takes back the last part.
    pub(crate) fn retract(&mut self) -> Result<()> {
        let last = self.last()?;
        self.cursor.delete(self.pager, last.id).map(drop)
    }

    /// Ends the open transaction, if it has logged anything.
    pub(crate) fn end_transaction(&mut self) -> Result<()> {
        if self.last()?.is_end { Ok(()) } else { self.append(&[]) }
    }

    /// The last transaction that has ended.
    pub(crate) fn newest(&mut self) -> Result<Position> {
        let last = self.last()?;
        let end = if last.is_end { last } else { self.end_of(last.number.saturating_sub(1))? };
        self.position_of(end)
    }

    /// The number of the last transaction that has been purged, or 0.
    pub(crate) fn purged(&mut self) -> Result<u64> {
        if !self.cursor.seek(self.pager, FIRST_ID, Seek::After)? {
            return Ok(0);
        }
        let (second, _) = self.current()?;
        Ok(if second.is_end { second.number } else { 0 })
    }

    /// Deletes the transactions up to and including `through`.
    pub(crate) fn purge(&mut self, through: u64) -> Result<()> {
        let newest = self.newest()?.number;
        if through > newest {
            return Err(Error::sql(format!(
                "cannot purge through transaction {through}: the log ends at {newest}"
            )));
        }
        if through <= self.purged()? {
            return Ok(());
        }
        let kept = self.end_of(through)?.id;
        while self.cursor.seek(self.pager, FIRST_ID, Seek::After)? && self.cursor.rowid() < kept {
            let id = self.cursor.rowid();
            if !self.cursor.delete(self.pager, id)? {
                return Err(damaged("its rows are out of order"));
            }
        }
        Ok(())
    }

    /// The position of a replica that has the transactions up to `number`, if it can go on.
    pub(crate) fn position(&mut self, number: u64) -> Result<Position> {
        let (purged, newest) = (self.purged()?, self.newest()?.number);
        if number > newest {
            return Err(needs_resync(format!(
                "fork in the log: the replica has transaction {number}, but the source ends at \
                 {newest}"
            )));
        }
        if number < purged {
            return Err(needs_resync(format!(
                "gap in the log: the replica needs transaction {}, but the source has purged those \
                 up to {purged}",
                number + 1
            )));
        }
        let end = self.end_of(number)?;
        self.position_of(end)
    }

    /// Hands `sink` up to `limit` transactions that follow `position`, and returns the last one's.
    pub(crate) fn send(
        &mut self,
        mut position: Position,
        limit: u64,
        sink: &mut dyn Sink,
    ) -> Result<Position> {
        let count = self.newest()?.number.saturating_sub(position.number).min(limit);
        let start = self.end_of(position.number)?;
        self.cursor.seek(self.pager, start.id, Seek::Equal)?;
        for _ in 0..count {
            position = self.send_next(Header::transaction_after(position), sink)?;
        }
        Ok(position)
    }

    fn send_next(&mut self, header: Header, sink: &mut dyn Sink) -> Result<Position> {
        sink.begin(&header)?;
        let mut hash = header.hash();
        while self.cursor.next(self.pager)? {
            let (link, events) = self.current()?;
            hash = chain(&hash, events);
            if (link.number, link.hash) != (header.number(), hash) {
                break;
            }
            if link.is_end {
                return sink.end(&hash).map(|()| header.outcome(hash));
            }
            sink.part(events, &hash)?;
        }
        Err(damaged(&format!("entry {} fails its hash", header.number())))
    }

    fn position_of(&mut self, end: Link) -> Result<Position> {
        let first = self.at_or_before(FIRST_ID)?;
        Ok(Position { source: first.hash, number: end.number, hash: end.hash })
    }

    /// Finds the last row of a transaction by bisection: numbers grow with the ids.
    fn end_of(&mut self, number: u64) -> Result<Link> {
        let (mut low, mut high) = (FIRST_ID, self.last()?.id);
        while low < high {
            let middle = high - (high - low) / 2;
            if self.at_or_before(middle)?.number <= number {
                low = middle;
            } else {
                high = middle - 1;
            }
        }
        let found = Some(self.at_or_before(low)?).filter(|end| end.is_end && end.number == number);
        found.ok_or_else(|| damaged(&format!("transaction {number} has no end")))
    }

    fn last(&mut self) -> Result<Link> {
        self.at_or_before(i64::MAX)
    }

    fn at_or_before(&mut self, id: i64) -> Result<Link> {
        if !self.cursor.seek(self.pager, id, Seek::AtOrBefore)? {
            return Err(damaged("its first row is missing"));
        }
        Ok(self.current()?.0)
    }

    fn current(&mut self) -> Result<(Link, &[u8])> {
        let id = self.cursor.rowid();
        let malformed = || damaged(&format!("row {id} of {BINLOG_TABLE} is malformed"));
        let [_, number, hash, events] = leading_fields(self.cursor.record(self.pager)?)?;
        let events = match events {
            ValueRef::Blob(events) if !events.is_empty() => events,
            ValueRef::Integer(version) => require_version(version).map(|()| &[][..])?,
            _ => return Err(malformed()),
        };
        let (number, hash) = as_number(number).zip(as_hash(hash)).ok_or_else(malformed)?;
        Ok((Link { id, number, hash, is_end: events.is_empty() }, events))
    }

    fn write(&mut self, link: Link, events: &[u8]) -> Result<()> {
        let events =
            if link.is_end { ValueRef::Integer(VERSION.into()) } else { ValueRef::Blob(events) };
        let number = ValueRef::Integer(link.number.cast_signed());
        let record = encode(&[ValueRef::Null, number, ValueRef::Blob(&link.hash), events])?;
        self.cursor.insert(self.pager, link.id, &record)
    }
}

/// The columns of a replica's table. One that version 0.1 made lacks the last, and has no seal.
pub(crate) const REPLICA_COLUMNS: &str = "source,number,hash,sealed";

/// Whether this replica was sealed once, so that only another program can have broken the seal.
pub(crate) fn replica_was_sealed(schema: &Schema) -> bool {
    schema.table(REPLICA_TABLE).is_some_and(|table| table.column_position("sealed").is_some())
}

/// `None` if the database is no replica.
pub(crate) fn read_replica_position(
    pager: &mut Pager,
    schema: &Schema,
) -> Result<Option<Position>> {
    let Some(table) = schema.table(REPLICA_TABLE) else { return Ok(None) };
    let mut cursor = TableCursor::new(table.root);
    if cursor.seek(pager, FIRST_ID, Seek::Equal)?
        && let [source, number, hash] = leading_fields(cursor.record(pager)?)?
        && let (Some(source), Some(number), Some(hash)) =
            (as_hash(source), as_number(number), as_hash(hash))
    {
        return Ok(Some(Position { source, number, hash }));
    }
    Err(damaged(&format!("{REPLICA_TABLE} holds no position")))
}

pub(crate) fn write_replica_position(
    pager: &mut Pager,
    schema: &Schema,
    Position { source, number, hash }: &Position,
) -> Result<()> {
    let missing = || damaged(&format!("{REPLICA_TABLE} is missing"));
    let table = schema.table(REPLICA_TABLE).ok_or_else(missing)?;
    let number = ValueRef::Integer(number.cast_signed());
    let fields = [ValueRef::Blob(source), number, ValueRef::Blob(hash), ValueRef::Integer(1)];
    let record = encode(&fields[..table.columns.len().min(fields.len())])?;
    TableCursor::new(table.root).insert(pager, FIRST_ID, &record)
}

fn encode(fields: &[ValueRef<'_>]) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(256);
    record::encode(fields.iter().copied(), &mut bytes);
    if bytes.len() > MAX_LENGTH { Err(ErrorCode::TooBig.into()) } else { Ok(bytes) }
}

/// Those that the record lacks are NULL.
fn leading_fields<const COUNT: usize>(record: &[u8]) -> Result<[ValueRef<'_>; COUNT]> {
    let mut fields = [ValueRef::Null; COUNT];
    for (slot, field) in fields.iter_mut().zip(Fields::new(record)?) {
        *slot = field?;
    }
    Ok(fields)
}

fn as_number(value: ValueRef<'_>) -> Option<u64> {
    let ValueRef::Integer(number) = value else { return None };
    number.try_into().ok()
}

fn as_hash(value: ValueRef<'_>) -> Option<Hash> {
    let ValueRef::Blob(bytes) = value else { return None };
    bytes.try_into().ok()
}
