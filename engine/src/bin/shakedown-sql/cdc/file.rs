//! `.cdc --append FILE`: a file of events that is its own bookmark.
//!
//! Its last whole event says where to go on, so there is no second file to keep in step. Opening it
//! first cuts off what a crash has left unfinished: a torn line, the zeros of blocks that a power
//! loss kept from the disk, and a snapshot that lacks its last event.

use super::event::{Bookmark, OPENINGS, Stage};
use crate::failure::{Failure, Outcome};
use crate::files::{DatabaseFile, TEXT_MODE};
use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

/// No more than this is written between two syncs, so a power loss harms nothing before it.
const UNSYNCED_BYTES: u64 = 4 << 20;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub struct EventFile {
    file: File,
    path: PathBuf,
}

impl EventFile {
    /// Also returns the bookmark of its last event. A file that holds anything but events of `log`
    /// is refused, and left as it is. So is an unfinished snapshot, unless another is to be taken.
    pub fn open(
        database: &DatabaseFile,
        path: &Path,
        log: &str,
        takes_snapshot: bool,
    ) -> Outcome<(Self, Option<Bookmark>)> {
        database.create_if_missing(path, TEXT_MODE)?;
        let open = || {
            let file = File::options().read(true).append(true).open(path)?;
            if !file.metadata()?.is_file() {
                return Err(io::Error::other("it is not a regular file"));
            }
            file.try_lock().map_err(|error| match error {
                TryLockError::WouldBlock => io::Error::other("another process is appending to it"),
                TryLockError::Error(error) => error,
            })?;
            let bookmark = mend(&file, log, takes_snapshot)?;
            file.sync_data()?;
            File::open(std::fs::canonicalize(path)?.with_file_name(""))?.sync_all()?;
            Ok((Self { file, path: path.to_owned() }, bookmark))
        };
        open().map_err(|error| Failure::cannot_open(path, error))
    }

    /// The events are on disk when it returns, so their records may be purged.
    pub fn append(&mut self, mut events: impl Read) -> Outcome {
        let (file, path) = (&mut self.file, self.path.display());
        let mut append = || {
            while io::copy(&mut events.by_ref().take(UNSYNCED_BYTES), file)? > 0 {
                file.sync_data()?;
            }
            Ok(())
        };
        append().map_err(|error: io::Error| format!("cannot write \"{path}\": {error}"))?;
        self.require_in_place()
    }

    pub fn require_in_place(&self) -> Outcome {
        let [own, named] = [self.file.metadata(), self.path.metadata()]
            .map(|metadata| metadata.ok().map(|it| (it.dev(), it.ino())));
        if own == named {
            return Ok(());
        }
        Err(format!("\"{}\" has been moved or removed", self.path.display()).into())
    }
}

fn mend(mut file: &File, log: &str, takes_snapshot: bool) -> io::Result<Option<Bookmark>> {
    let length = file.metadata()?.len();
    let unsynced_start = length.saturating_sub(UNSYNCED_BYTES);
    let unsynced = read(file, unsynced_start, length)?;
    let first_zero = unsynced.iter().position(|&byte| byte == 0).unwrap_or(unsynced.len());
    let is_only_zeros = unsynced_start == 0 && unsynced.iter().all(|&byte| byte == 0);
    // Text in UTF-16 has zeros too, but no two in a row.
    let has_hole = unsynced[first_zero..].iter().take(2).all(|&byte| byte == 0);
    let intact_end = unsynced_start + first_zero as u64;

    let (mut end, mut is_torn) = (intact_end, false);
    let last = loop {
        let start = line_start(file, end)?;
        let line = read(file, start, end)?;
        let text = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&line).trim_ascii();
        match Bookmark::of(text) {
            Some(bookmark) => break Some(bookmark),
            None if text.is_empty() => {}
            None if end == intact_end && may_begin_event(text) => is_torn = true,
            None => return Err(not_events()),
        }
        if start == 0 {
            break None;
        }
        end = start - 1;
    };
    let last = match last {
        None if intact_end < length && !(is_torn && has_hole || is_only_zeros) => {
            return Err(not_events());
        }
        Some(last) if !last.log.eq_ignore_ascii_case(log) => {
            return Err(io::Error::other(format!("it holds the events of {}", last.log)));
        }
        Some(last) if last.stage == Stage::WithinSnapshot => {
            require_replaceable_snapshot(file, end, takes_snapshot)?;
            None
        }
        last => last,
    };
    match last {
        None => file.set_len(0)?,
        Some(_) if end == intact_end => file.set_len(end).and_then(|()| file.write_all(b"\n"))?,
        Some(_) if end + 1 < length => file.set_len(end + 1)?,
        Some(_) => {}
    }
    Ok(last)
}

fn require_replaceable_snapshot(mut file: &File, end: u64, takes_snapshot: bool) -> io::Result<()> {
    if !takes_snapshot {
        return Err(io::Error::other(
            "its snapshot was cut short: give --snapshot to take it again",
        ));
    }
    file.seek(SeekFrom::Start(0))?;
    for line in BufReader::new(file.take(end)).split(b'\n') {
        let line = line?;
        let text = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&line).trim_ascii();
        if !text.is_empty() && Bookmark::of(text).is_none_or(|it| it.stage != Stage::WithinSnapshot)
        {
            return Err(io::Error::other("it ends in an unfinished snapshot, after other lines"));
        }
    }
    Ok(())
}

/// Whether it could be an event that has lost its end.
fn may_begin_event(text: &[u8]) -> bool {
    let is_unfinished = || serde_json::from_slice::<serde_json::Value>(text).is_err();
    OPENINGS.iter().any(|opening| opening.bytes().zip(text).all(|(ours, theirs)| ours == *theirs))
        && is_unfinished()
}

fn not_events() -> io::Error {
    io::Error::other("it doesn't end in an event of .cdc, as UTF-8")
}

/// The offset after the last line feed before `end`, or 0.
fn line_start(file: &File, mut end: u64) -> io::Result<u64> {
    const STRIDE: u64 = 8 << 10;
    while end > 0 {
        let start = end.saturating_sub(STRIDE);
        if let Some(place) = read(file, start, end)?.iter().rposition(|&byte| byte == b'\n') {
            return Ok(start + place as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}

fn read(file: &File, start: u64, end: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (end - start) as usize];
    file.read_exact_at(&mut bytes, start).map(|()| bytes)
}
