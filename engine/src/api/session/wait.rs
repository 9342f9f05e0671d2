//! Waiting for another connection's commit.
//!
//! No protocol between SQLite's processes announces a commit, so a waiter looks again and again. It
//! holds a snapshot only for each look.

use std::cell::Cell;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::Session;
use crate::exec::Context;
use crate::storage::TransactionState;
use crate::{Error, ErrorCode, Result};

/// The pause between two looks.
const PAUSE: Duration = Duration::from_millis(20);

/// What each look that finds the database locked adds, at least, to a pause that starts from nothing. A writer
/// with a rollback journal leaves only short gaps, so the first tries come quickly.
const PAUSE_STEP: Duration = Duration::from_micros(5);

impl Session {
    /// Shows `is_ready` one snapshot after another, until it is content. Returns `false` if the
    /// pauses have added up to `timeout` by then.
    pub(in crate::api) fn wait_until(
        &mut self,
        mut timeout: Duration,
        mut is_ready: impl FnMut(&mut Context<'_>) -> Result<bool>,
    ) -> Result<bool> {
        if self.holds_snapshot() || !self.is_autocommit() {
            let message = "cannot wait for changes within a transaction or an unfinished query";
            return Err(Error::new(ErrorCode::Misuse, message));
        }
        self.interrupt.store(false, Ordering::Relaxed);
        let mut locked_pause = Duration::ZERO;
        loop {
            let pause = match self.look(&mut is_ready) {
                Ok(true) => return Ok(true),
                Ok(false) => {
                    locked_pause = Duration::ZERO;
                    PAUSE
                }
                Err(error) if error.code() == ErrorCode::Busy => {
                    locked_pause = PAUSE.min(locked_pause + PAUSE_STEP.max(locked_pause / 128));
                    locked_pause
                }
                Err(error) => return Err(error),
            };
            if timeout.is_zero() {
                return Ok(false);
            }
            self.main.pager.io().sleep(pause.min(timeout));
            timeout = timeout.saturating_sub(pause);
            if self.interrupt.load(Ordering::Relaxed) {
                return Err(ErrorCode::Interrupt.into());
            }
        }
    }

    /// It doesn't wait for a lock, as that would heed neither the timeout nor an interrupt.
    fn look(&mut self, is_ready: impl FnOnce(&mut Context<'_>) -> Result<bool>) -> Result<bool> {
        let busy_timeout = std::mem::take(&mut self.main.pager.settings.busy_timeout);
        let acquired = self.acquire(TransactionState::Read);
        self.main.pager.settings.busy_timeout = busy_timeout;
        acquired?;
        let outcome = is_ready(&mut self.context(&[], &Cell::new(None)));
        self.release_idle_snapshot();
        outcome
    }
}
