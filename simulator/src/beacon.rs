//! Where a worker process is, kept in memory that its parent shares.
//!
//! A process that segfaults or is killed can't say what it was doing, so it says it beforehand, at
//! the cost of a few stores. In a process that is no worker, nobody reads them.

use std::fs::File;
use std::io;
use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};

use memmap2::MmapRaw;

use crate::case::ConnectionId;

/// About what the history keeps of a step.
const STEP_BYTES: u64 = 1024;

static BEACON: OnceLock<SharedBeacon> = OnceLock::new();

/// All zeros is a valid value.
#[repr(C)]
pub(crate) struct Beacon {
    /// The seed that is running.
    pub seed: AtomicU64,
    /// Changes whenever a run makes progress.
    pub pulse: AtomicU64,
    /// The CPU time that the process has used.
    pub cpu_microseconds: AtomicU64,
    /// The memory that is the harness's own doing, in the run at hand.
    pub harness_mib: AtomicU64,
    /// What that run has written to the simulated disk, which is memory of the harness's too.
    pub written_bytes: AtomicU64,
    /// The step's index plus one, or zero after the last step.
    step: AtomicU64,
    conn: AtomicU8,
    /// The target's code is running, as opposed to the harness's.
    pub in_target: AtomicBool,
    /// The judge is waiting for real SQLite's answer.
    pub in_reference: AtomicBool,
}

impl Beacon {
    /// The step and the connection that ran last.
    pub fn place(&self) -> (Option<usize>, ConnectionId) {
        ((self.step.load(Relaxed) as usize).checked_sub(1), self.conn.load(Relaxed))
    }
}

/// A beacon that lives in a file, and so in every process that maps the file.
pub(crate) struct SharedBeacon(MmapRaw);

impl SharedBeacon {
    pub fn map(file: &File) -> io::Result<Self> {
        file.set_len(size_of::<Beacon>() as u64)?;
        MmapRaw::map_raw(file).map(Self)
    }

    /// Makes this the beacon that the process's runs keep up to date.
    pub fn light(self) -> &'static Beacon {
        BEACON.get_or_init(|| self)
    }
}

impl Deref for SharedBeacon {
    type Target = Beacon;

    fn deref(&self) -> &Beacon {
        // SAFETY: the mapping is page-aligned, long enough, and lasts until `self` is dropped.
        unsafe { &*self.0.as_ptr().cast() }
    }
}

/// Notes that a run of so many steps begins. Neither what the process has used so far, nor the
/// history of those steps, is the target's memory.
pub(crate) fn begin_run(steps: usize) {
    if let Some(beacon) = BEACON.get() {
        beacon.harness_mib.store(peak_memory_mib() + ((steps as u64 * STEP_BYTES) >> 20), Relaxed);
        beacon.written_bytes.store(0, Relaxed);
    }
}

pub(crate) fn note_written(bytes: usize) {
    if let Some(Beacon { written_bytes, .. }) = BEACON.get().map(Deref::deref) {
        written_bytes.store(written_bytes.load(Relaxed) + bytes as u64, Relaxed);
    }
}

pub(crate) fn peak_memory_mib() -> u64 {
    // SAFETY: all zeros is a valid `rusage`, and the pointer is to a live one.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    usage.ru_maxrss as u64 >> if cfg!(target_os = "macos") { 20 } else { 10 }
}

/// Notes that control passes to the target's code, or back to the harness.
pub(crate) fn in_target(is_inside: bool) {
    if let Some(beacon) = BEACON.get() {
        beacon.in_target.store(is_inside, Relaxed);
    }
    pulse();
}

/// Notes that the run has made progress.
pub(crate) fn pulse() {
    if let Some(beacon) = BEACON.get() {
        beacon.pulse.store(beacon.pulse.load(Relaxed).wrapping_add(1), Relaxed);
    }
}

/// Runs a statement of the reference's.
pub(crate) fn in_reference<T>(work: impl FnOnce() -> T) -> T {
    let note = |is_inside| BEACON.get().inspect(|it| it.in_reference.store(is_inside, Relaxed));
    note(true);
    let result = work();
    note(false);
    result
}

/// Notes which step is about to run, and on which connection.
pub(crate) fn at(step: Option<usize>, conn: ConnectionId) {
    if let Some(beacon) = BEACON.get() {
        beacon.step.store(step.map_or(0, |step| step as u64 + 1), Relaxed);
        beacon.conn.store(conn, Relaxed);
    }
}
