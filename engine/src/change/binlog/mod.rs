//! The formats of replication. `docs/replication.md` gives them byte by byte.
//!
//! An *entry* is one transaction, a snapshot of the whole database, or a check. It is a header and a
//! list of *parts*, each of which holds whole [`Event`]s. Every part has a hash that continues the one
//! before it, and the first continues the header, which names the hash of the transaction before:
//!
//! ```text
//! … end 7 → header 8 → part → part → end 8 → header 9 → …
//! ```
//!
//! So the last hash of a transaction stands for the whole history up to it, and a replica can check
//! each part before it acts on it. Entries are handled a part at a time, whatever their size.

mod event;
mod stream;
mod table;

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use crate::{Error, ErrorCode, Result};
pub(crate) use event::{Event, Events, Pragmas, Text};
pub(crate) use stream::{StreamWriter, read_entry, read_stream};
pub(crate) use table::{
    LogTable, REPLICA_COLUMNS, read_replica_position, replica_was_sealed, write_replica_position,
};

/// The version of the entry format.
const VERSION: u8 = 1;

/// What to do about a replica that can't go on.
pub(crate) const RESYNC: &str = "give the replica a new snapshot with .replicate --resync";

/// A part ends with the event that takes it to this size.
pub(crate) const PART_BYTES: usize = 32 << 10;

pub(crate) type Hash = [u8; 32];

/// What a database holds: a hash for each table and view, and for each replicated header field.
pub(crate) type Digests = BTreeMap<String, Hash>;

/// `PRAGMA binlog_format`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Format {
    Statement,
    #[default]
    Mixed,
    Row,
}

impl Format {
    pub(crate) fn parse(name: &str) -> Result<Self> {
        let mut all = [Self::Statement, Self::Mixed, Self::Row].into_iter();
        all.find(|format| format.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            Error::sql(format!("unknown binlog_format: {name}; use statement, mixed or row"))
        })
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Statement => "statement",
            Self::Mixed => "mixed",
            Self::Row => "row",
        }
    }
}

/// A point in the history of one log: just after a transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    /// The log's random name, which is also the hash of its transaction 0.
    pub source: Hash,
    pub number: u64,
    pub hash: Hash,
}

impl Position {
    /// Fails unless a replica at this position follows the log of that name.
    pub(crate) fn require_source(&self, source: &Hash) -> Result<()> {
        if self.source == *source {
            return Ok(());
        }
        Err(needs_resync(
            "the replica belongs to another source, or to a log that has since been switched off",
        ))
    }

    /// Fails unless the source's transaction of this number has that hash.
    pub(crate) fn require_hash(&self, hash: &Hash) -> Result<()> {
        if self.hash == *hash {
            return Ok(());
        }
        let number = self.number;
        Err(needs_resync(format!(
            "fork in the log: the replica and the source have different histories up to \
             transaction {number}"
        )))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntryKind {
    Transaction = 1,
    Snapshot = 2,
    /// Nothing but the source's digests. It is made when it is sent, and is in no log.
    Check = 3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Header {
    pub kind: EntryKind,
    /// What a transaction follows, or what a snapshot or a check shows.
    pub base: Position,
}

impl Header {
    const MAGIC: [u8; 8] = *b"SHAKELOG";

    pub(crate) fn transaction_after(base: Position) -> Self {
        Self { kind: EntryKind::Transaction, base }
    }

    /// The number that a replica has reached when it has applied the entry.
    pub(crate) fn number(&self) -> u64 {
        self.base.number.saturating_add((self.kind == EntryKind::Transaction).into())
    }

    /// The position of that replica, given the entry's last hash.
    pub(crate) fn outcome(&self, last_hash: Hash) -> Position {
        match self.kind {
            EntryKind::Transaction => {
                Position { number: self.number(), hash: last_hash, ..self.base }
            }
            EntryKind::Snapshot | EntryKind::Check => self.base,
        }
    }

    fn encode(&self) -> Vec<u8> {
        let Position { source, number, hash } = &self.base;
        [&Self::MAGIC[..], &[VERSION, self.kind as u8], source, &number.to_be_bytes(), hash]
            .concat()
    }

    /// What the first part's hash continues.
    pub(crate) fn hash(&self) -> Hash {
        Sha256::digest(self.encode()).into()
    }
}

/// The hash of a part that follows the hash `previous`.
pub(crate) fn chain(previous: &Hash, part: &[u8]) -> Hash {
    Sha256::new().chain_update(previous).chain_update(part).finalize().into()
}

/// Takes entries, a piece at a time. Every hash that it is given has been checked.
pub(crate) trait Sink {
    fn begin(&mut self, header: &Header) -> Result<()>;

    fn part(&mut self, events: &[u8], hash: &Hash) -> Result<()>;

    /// `hash` is that of an empty part.
    fn end(&mut self, hash: &Hash) -> Result<()>;
}

/// An error that only a new snapshot mends.
#[cold]
pub(crate) fn needs_resync(message: impl Into<String>) -> Error {
    Error::sql(message).with_cause(RESYNC)
}

#[cold]
pub(crate) fn damaged(what: &str) -> Error {
    Error::new(ErrorCode::Corrupt, format!("the replication log is damaged: {what}"))
}

fn require_version(version: i64) -> Result<()> {
    if version == i64::from(VERSION) {
        return Ok(());
    }
    Err(Error::unsupported(&format!("version {version} of the replication log")))
}

/// The replica isn't in the state that the source was in when it logged an event.
#[cold]
pub(crate) fn diverged(how: impl std::fmt::Display) -> Error {
    needs_resync(format!("the replica has diverged from its source: {how}"))
}
