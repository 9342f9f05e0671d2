//! Ctrl-C, or a scheduler's SIGTERM, as a request to stop and report.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};

const SIGNALS: [c_int; 2] = [SIGINT, SIGTERM];

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on, the signals only set a flag.
pub(crate) fn listen() {
    for signal in SIGNALS {
        signal_hook::flag::register(signal, REQUESTED.clone()).expect("these can be caught");
    }
}

/// The signals reach a whole process group, but a worker is its parent's to stop. A handler wouldn't
/// do, as it doesn't outlast `exec`.
pub(super) fn ignore() {
    for signal in SIGNALS {
        // SAFETY: no code runs for a signal that is ignored.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
}

pub(crate) fn is_requested() -> bool {
    REQUESTED.load(Ordering::Relaxed)
}
