//! Entries as a stream of bytes. Each stands by itself, so streams can be cut and joined between
//! entries.

use std::io::{self, BufRead, ErrorKind, Read, Write};

use super::{EntryKind, Hash, Header, Position, Sink, chain, damaged, require_version};
use crate::{Error, ErrorCode, Result};

pub(crate) struct StreamWriter<W>(pub W);

impl<W: Write> StreamWriter<W> {
    fn write(&mut self, pieces: &[&[u8]]) -> Result<()> {
        pieces.iter().try_for_each(|piece| self.0.write_all(piece)).map_err(cannot_write)
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        self.0.flush().map_err(cannot_write)
    }
}

impl<W: Write> Sink for StreamWriter<W> {
    fn begin(&mut self, header: &Header) -> Result<()> {
        self.write(&[&header.encode(), &header.hash()])
    }

    /// The length comes twice, so that a reader doesn't wait for bytes that a damaged one promises.
    fn part(&mut self, events: &[u8], hash: &Hash) -> Result<()> {
        let length = u32::try_from(events.len()).map_err(|_| ErrorCode::TooBig)?;
        self.write(&[&length.to_be_bytes(), &(!length).to_be_bytes(), events, hash])
    }

    fn end(&mut self, hash: &Hash) -> Result<()> {
        self.part(&[], hash)
    }
}

/// Checks the entries of `input` and hands them to `sink`, as they arrive.
pub(crate) fn read_stream(mut input: impl BufRead, sink: &mut dyn Sink) -> Result<()> {
    while read_entry(&mut input, sink)? {}
    Ok(())
}

/// The same for one entry. Returns `false` if `input` has ended.
pub(crate) fn read_entry(input: &mut impl BufRead, sink: &mut dyn Sink) -> Result<bool> {
    if !has_more(input)? {
        return Ok(false);
    }
    let header = read_header(input)?;
    sink.begin(&header)?;
    let (mut part, mut hash) = (Vec::new(), header.hash());
    loop {
        read_part(input, &mut part)?;
        hash = chain(&hash, &part);
        if read_array(input)? != hash {
            return Err(damaged(&format!("entry {} fails its hash", header.number())));
        }
        if part.is_empty() {
            return sink.end(&hash).map(|()| true);
        }
        sink.part(&part, &hash)?;
    }
}

fn has_more(input: &mut impl BufRead) -> Result<bool> {
    loop {
        match input.fill_buf() {
            Ok(bytes) => return Ok(!bytes.is_empty()),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(cannot_read(error)),
        }
    }
}

fn read_header(input: &mut impl Read) -> Result<Header> {
    for expected in Header::MAGIC {
        if read_array(input)? != [expected] {
            let message = "not a replication stream: an entry must begin with SHAKELOG";
            return Err(Error::new(ErrorCode::Corrupt, message));
        }
    }
    let [version, kind] = read_array(input)?;
    require_version(version.into())?;
    let base = Position {
        source: read_array(input)?,
        number: u64::from_be_bytes(read_array(input)?),
        hash: read_array(input)?,
    };
    let hash = read_array(input)?;
    let mut kinds = [EntryKind::Transaction, EntryKind::Snapshot, EntryKind::Check].into_iter();
    let header = kinds.find(|known| *known as u8 == kind).map(|kind| Header { kind, base });
    let header = header.filter(|header| header.hash() == hash && header.number() < 1 << 63);
    header.ok_or_else(|| damaged("an entry's header fails its hash"))
}

/// Memory grows with the bytes that arrive, not with the length that is claimed.
fn read_part(input: &mut impl Read, part: &mut Vec<u8>) -> Result<()> {
    let length = u32::from_be_bytes(read_array(input)?);
    if u32::from_be_bytes(read_array(input)?) != !length {
        return Err(damaged("a part has two lengths"));
    }
    part.clear();
    let found = input.take(length.into()).read_to_end(part).map_err(cannot_read)?;
    if found < length as usize { Err(cannot_read(ErrorKind::UnexpectedEof.into())) } else { Ok(()) }
}

fn read_array<const LENGTH: usize>(input: &mut impl Read) -> Result<[u8; LENGTH]> {
    let mut bytes = [0; LENGTH];
    input.read_exact(&mut bytes).map_err(cannot_read)?;
    Ok(bytes)
}

fn cannot_read(error: io::Error) -> Error {
    if error.kind() == ErrorKind::UnexpectedEof {
        return Error::new(ErrorCode::Io, "the replication stream ends in the middle of an entry");
    }
    Error::new(ErrorCode::Io, "cannot read the replication stream").with_cause(error.to_string())
}

fn cannot_write(error: io::Error) -> Error {
    Error::new(ErrorCode::Io, "cannot write the replication stream").with_cause(error.to_string())
}
