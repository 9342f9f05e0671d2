//! Output that waits until the snapshot it was read from has been let go, so that a slow reader
//! holds up neither checkpoints nor writers.

use std::io::{self, BufWriter, Read, Seek, Write};
use tempfile::SpooledTempFile;

/// More than this goes to a temporary file, which has no name and which only its owner may read.
pub const MEMORY_BYTES: usize = 1 << 20;

pub struct Spool {
    bytes: BufWriter<SpooledTempFile>,
    length: u64,
    kept_length: u64,
}

impl Spool {
    pub fn new() -> Self {
        Self {
            bytes: BufWriter::new(SpooledTempFile::new(MEMORY_BYTES)),
            length: 0,
            kept_length: 0,
        }
    }

    /// Marks all that has been written as fit to be given out.
    pub fn keep(&mut self) {
        self.kept_length = self.length;
    }

    pub fn is_large(&self) -> bool {
        self.length >= MEMORY_BYTES as u64 / 2
    }

    /// What has been kept.
    pub fn into_reader(self) -> io::Result<impl Read> {
        let mut bytes = self.bytes.into_inner().map_err(|error| named(error.into_error()))?;
        bytes.rewind()?;
        Ok(bytes.take(self.kept_length))
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes.write(bytes).inspect(|count| self.length += *count as u64).map_err(named)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.bytes.flush().map_err(named)
    }
}

fn named(error: io::Error) -> io::Error {
    io::Error::other(format!("a temporary file in {}: {error}", std::env::temp_dir().display()))
}
