//! Entries on their way to a replica.
//!
//! Applying them takes as long as writing them did. A follower that held its source's snapshot
//! meanwhile would always hold one beside a busy writer, and the WAL could never start over. So they
//! are copied out first, a batch at a time.

use crate::change::binlog::{Hash, Header, Position, Sink, StreamWriter};
use crate::{ErrorCode, Result};

const MOST_BYTES: usize = 4 << 20;

/// It takes entries until it is full, and then fails.
pub(super) struct Batch {
    stream: StreamWriter<Vec<u8>>,
    header: Option<Header>,
    whole_length: usize,
    /// Where its last whole entry leads.
    pub reached: Option<Position>,
    pub is_full: bool,
}

impl Batch {
    pub fn new() -> Self {
        let stream = StreamWriter(Vec::new());
        Self { stream, header: None, whole_length: 0, reached: None, is_full: false }
    }

    pub fn whole_entries(&self) -> &[u8] {
        &self.stream.0[..self.whole_length]
    }
}

impl Sink for Batch {
    fn begin(&mut self, header: &Header) -> Result<()> {
        self.stream.begin(self.header.insert(*header))
    }

    fn part(&mut self, events: &[u8], hash: &Hash) -> Result<()> {
        self.is_full = self.stream.0.len() + events.len() > MOST_BYTES;
        if self.is_full { Err(ErrorCode::TooBig.into()) } else { self.stream.part(events, hash) }
    }

    fn end(&mut self, hash: &Hash) -> Result<()> {
        self.stream.end(hash)?;
        self.whole_length = self.stream.0.len();
        self.reached = self.header.map(|header| header.outcome(*hash));
        Ok(())
    }
}
