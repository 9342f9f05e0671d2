//! Signals. The first Ctrl-C stops what is running, and a second one before that has happened
//! exits. SIGTERM kills the shell, unless a follower has asked to be stopped in the same way.

use crate::failure::Outcome;
use shakedown_engine::{Connection, InterruptHandle};
use signal_hook::consts::SIGTERM;
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The status of a process that Ctrl-C has ended.
pub const STATUS: u8 = 128 + 2;

static REQUESTED: AtomicBool = AtomicBool::new(false);
static TARGETS: Mutex<Vec<InterruptHandle>> = Mutex::new(Vec::new());

static LISTENS_FOR_TERMINATION: AtomicBool = AtomicBool::new(false);
/// The first SIGTERM clears it, so the second kills.
static CATCHES_TERMINATION: AtomicBool = AtomicBool::new(false);

pub fn install() -> Outcome {
    let handler = || {
        if request() {
            std::process::exit(STATUS.into());
        }
    };
    ctrlc::set_handler(handler).map_err(|error| format!("cannot handle Ctrl-C: {error}").into())
}

/// Returns whether an earlier request is still pending.
fn request() -> bool {
    let is_pending = REQUESTED.swap(true, Ordering::SeqCst);
    targets().iter().for_each(InterruptHandle::interrupt);
    is_pending
}

/// While it lives, SIGTERM acts as Ctrl-C does.
pub struct Termination(());

pub fn catch_termination() -> Outcome<Termination> {
    CATCHES_TERMINATION.store(true, Ordering::SeqCst);
    if !LISTENS_FOR_TERMINATION.swap(true, Ordering::SeqCst) {
        let cannot_handle = |error| format!("cannot handle SIGTERM: {error}");
        let mut signals = Signals::new([SIGTERM]).map_err(cannot_handle)?;
        let listen = move || {
            for signal in &mut signals {
                if CATCHES_TERMINATION.swap(false, Ordering::SeqCst) {
                    request();
                } else {
                    // It returns only for a signal that it doesn't know.
                    let _ = emulate_default_handler(signal);
                }
            }
        };
        std::thread::Builder::new().spawn(listen).map_err(cannot_handle)?;
    }
    Ok(Termination(()))
}

impl Termination {
    pub fn has_come(&self) -> bool {
        !CATCHES_TERMINATION.load(Ordering::SeqCst)
    }
}

impl Drop for Termination {
    fn drop(&mut self) {
        CATCHES_TERMINATION.store(false, Ordering::SeqCst);
    }
}

/// Makes Ctrl-C stop this connection's statements, and no other's.
pub fn aim_at(connection: &Connection) {
    *targets() = vec![connection.interrupt_handle()];
}

pub fn also_aim_at(target: InterruptHandle) {
    targets().push(target);
}

fn targets() -> MutexGuard<'static, Vec<InterruptHandle>> {
    TARGETS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn is_requested() -> bool {
    REQUESTED.load(Ordering::SeqCst)
}

/// For loops over many short statements, which Ctrl-C is likely to fall between.
pub fn check() -> shakedown_engine::Result<()> {
    if is_requested() { Err(shakedown_engine::ErrorCode::Interrupt.into()) } else { Ok(()) }
}

pub fn clear() {
    REQUESTED.store(false, Ordering::SeqCst);
}
