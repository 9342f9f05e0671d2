//! What the commands that take `--follow` share: they outlast locks, and end on a signal.

use crate::connections::Connections;
use crate::failure::{Failure, Outcome};
use crate::interrupt;
use crate::opening::LazyDatabase;
use shakedown_engine::ErrorCode;
use std::time::Duration;

/// A follower's connections wait no longer for a lock, so that it notices a signal in time.
pub const BUSY_TIMEOUT: Duration = Duration::from_millis(10);

/// How often a waiting follower looks at its signals, its output and the database's name.
const WAIT: Duration = Duration::from_millis(200);

/// Runs a follower, which ends only by failing. Ctrl-C is no failure, and nor is SIGTERM, which
/// ends the shell.
pub fn run(database: &mut LazyDatabase, follow: impl FnOnce(&Connections) -> Outcome) -> Outcome {
    let termination = interrupt::catch_termination()?;
    let outcome = retry(|| database.open(BUSY_TIMEOUT).map(drop)).and_then(|()| {
        let connections = database.get()?;
        if connections.has_transaction() {
            return Err("cannot follow while a transaction is open".to_owned().into());
        }
        let outcome = follow(connections);
        interrupt::aim_at(&connections.active);
        outcome
    });
    match outcome {
        Err(failure) if failure.code() != Some(ErrorCode::Interrupt) => Err(failure),
        _ if termination.has_come() => Err(Failure::Exit(0)),
        _ => Ok(()),
    }
}

/// Tries again for as long as a database is locked.
pub fn retry<T>(mut attempt: impl FnMut() -> Outcome<T>) -> Outcome<T> {
    loop {
        interrupt::check()?;
        match attempt() {
            Err(failure) if failure.code() == Some(ErrorCode::Busy) => {
                std::thread::sleep(BUSY_TIMEOUT);
            }
            outcome => return outcome,
        }
    }
}

/// Calls `wait` with a timeout until it has found something.
pub fn wait(connections: &Connections, mut wait: impl FnMut(Duration) -> Outcome<bool>) -> Outcome {
    loop {
        interrupt::check()?;
        if wait(WAIT)? {
            return Ok(());
        }
        connections.file.require_in_place()?;
    }
}
