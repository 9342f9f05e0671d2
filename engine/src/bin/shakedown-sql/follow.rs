//! What the commands that take `--follow` share: they outlast locks, and end on a signal.

use crate::connections::Connections;
use crate::failure::{Failure, Outcome};
use crate::interrupt;
use shakedown_engine::ErrorCode;
use std::time::Duration;

/// A follower's connections wait no longer for a lock, so that it notices a signal in time.
pub const BUSY_TIMEOUT: Duration = Duration::from_millis(1);

const PAUSE_STEP: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(40);

/// How often a waiting follower looks at its signals, its output and the database's name.
const WAIT: Duration = Duration::from_millis(200);

/// The pause after catching up. Beside a writer that never rests, a follower without one would sync
/// for each commit and always hold a snapshot, so that the WAL could never start over.
const REST: Duration = Duration::from_millis(20);

/// Runs a follower, which ends only by failing. Ctrl-C is no failure, and nor is SIGTERM, which
/// ends the shell.
pub fn run(connections: &Connections, follow: impl FnOnce() -> Outcome) -> Outcome {
    if connections.has_transaction() {
        return Err("cannot follow while a transaction is open".to_owned().into());
    }
    let termination = interrupt::catch_termination()?;
    let outcome = follow();
    interrupt::aim_at(&connections.active);
    match outcome {
        Err(failure) if failure.code() != Some(ErrorCode::Interrupt) => Err(failure),
        _ if termination.has_come() => Err(Failure::Exit(0)),
        _ => Ok(()),
    }
}

/// Tries again for as long as a database is locked: at once, and then ever more rarely.
pub fn retry<T>(mut attempt: impl FnMut() -> Outcome<T>) -> Outcome<T> {
    let mut pause = Duration::ZERO;
    loop {
        interrupt::check()?;
        match attempt() {
            Err(failure) if failure.code() == Some(ErrorCode::Busy) => {
                std::thread::sleep(pause);
                pause = LONGEST_PAUSE.min(pause + PAUSE_STEP);
            }
            outcome => return outcome,
        }
    }
}

/// Rests, and then calls `wait` with a timeout until it has found something.
pub fn wait(connections: &Connections, mut wait: impl FnMut(Duration) -> Outcome<bool>) -> Outcome {
    std::thread::sleep(REST);
    loop {
        interrupt::check()?;
        if wait(WAIT)? {
            return Ok(());
        }
        connections.file.require_in_place()?;
    }
}
