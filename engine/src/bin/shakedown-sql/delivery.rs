//! Writing to a reader that may stall or leave, without going deaf to signals.

use crate::failure::Outcome;
use crate::interrupt;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

/// A pipe that is ready takes this much at once and without blocking, on any system.
const PIECE_BYTES: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };

/// After a signal, the reader has this long to take the rest, and as long again for a line that it
/// has begun.
const GRACE: Duration = Duration::from_secs(1);

const POLL_MS: u16 = 100;

/// Writes all of `bytes`, in pieces that end with a line wherever they can.
pub fn deliver(bytes: impl Read, target: &mut (impl Write + AsFd)) -> Outcome {
    let mut bytes = BufReader::with_capacity(64 * PIECE_BYTES, bytes);
    let (mut piece, mut is_within_line, mut stopping_since) = (Vec::new(), false, None);
    loop {
        let room = PIECE_BYTES - piece.len();
        bytes.by_ref().take(room as u64).read_to_end(&mut piece)?;
        if piece.is_empty() {
            return Ok(());
        }
        if let Err(interrupted) = interrupt::check() {
            let waited = stopping_since.get_or_insert_with(Instant::now).elapsed();
            if waited > if is_within_line { 2 * GRACE } else { GRACE } {
                return Err(interrupted.into());
            }
        }
        if !is_ready(target, PollFlags::POLLOUT, POLL_MS)? {
            continue;
        }
        let line_end = piece.iter().rposition(|&byte| byte == b'\n').map(|place| place + 1);
        let is_last = bytes.fill_buf()?.is_empty();
        let length = line_end.filter(|_| !is_last).unwrap_or(piece.len());
        target.write_all(&piece[..length])?;
        is_within_line = line_end != Some(length);
        piece.drain(..length);
    }
}

/// Fails as a write would if the reader of a pipe has gone.
pub fn require_reader(target: &impl AsFd) -> Outcome {
    match is_ready(target, PollFlags::empty(), 0)? {
        true => Err(io::Error::from(ErrorKind::BrokenPipe).into()),
        false => Ok(()),
    }
}

/// Whether one of the `wanted` events has come, or an error.
fn is_ready(target: &impl AsFd, wanted: PollFlags, timeout_ms: u16) -> io::Result<bool> {
    match poll(&mut [PollFd::new(target.as_fd(), wanted)], timeout_ms) {
        Err(Errno::EINTR) => Ok(false),
        count => Ok(count? > 0),
    }
}
