//! A thread that ends its own process when the target spins, blocks for good, or eats memory.
//!
//! Spinning is measured in CPU time, and blocking in the watchdog's own turns, so a loaded or
//! suspended machine raises no alarm.

use std::os::unix::process::parent_id;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{io, mem, thread};

use serde::{Deserialize, Serialize};

use crate::beacon::{self, Beacon, peak_memory_mib};

const TURN: Duration = Duration::from_millis(20);

/// A process that uses less CPU time than this, over a whole time limit, is not running.
const IDLE_CPU: Duration = Duration::from_millis(1);

/// The harness gets this much CPU time, at least, between two calls of the target.
const HARNESS_PATIENCE: Duration = Duration::from_secs(60);

/// What a target may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Limits {
    /// How long it may go without a call to the host.
    pub hang: Duration,
    pub memory_mib: u64,
}

impl Limits {
    pub const DEFAULT: Self = Self { hang: Duration::from_secs(5), memory_mib: 2048 };
    pub const LEAST_MEMORY_MIB: u64 = 128;

    /// For the many candidates of a shrink, where a wrong guess costs only a smaller case.
    pub(in crate::campaign) fn tightened(self) -> Self {
        Self {
            hang: self.hang.min(Duration::from_millis(200)),
            memory_mib: (self.memory_mib / 8).max(Self::LEAST_MEMORY_MIB),
        }
    }
}

/// Why the watchdog ended the process, as its exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Alarm {
    Spinning = 113,
    Blocked,
    Memory,
    HarnessSpinning,
    HarnessMemory,
    Orphaned,
}

impl Alarm {
    pub fn of_status(code: i32) -> Option<Self> {
        use Alarm::{Blocked, HarnessMemory, HarnessSpinning, Memory, Orphaned, Spinning};
        let all = [Spinning, Blocked, Memory, HarnessSpinning, HarnessMemory, Orphaned];
        all.into_iter().find(|&alarm| alarm as i32 == code)
    }
}

#[derive(Clone)]
pub(super) struct Watchdog {
    beacon: &'static Beacon,
    limits: Arc<Mutex<Limits>>,
}

impl Watchdog {
    pub fn start(beacon: &'static Beacon) -> io::Result<Self> {
        let watchdog = Self { beacon, limits: Arc::new(Mutex::new(Limits::DEFAULT)) };
        let twin = watchdog.clone();
        thread::Builder::new().name("watchdog".into()).spawn(move || {
            let alarm = twin.watch();
            // SAFETY: it only ends the process, and unlike `exit` needs no lock that a target may hold.
            unsafe { libc::_exit(alarm as i32) }
        })?;
        Ok(watchdog)
    }

    /// Begins a new request.
    pub fn set_limits(&self, limits: Limits) {
        *self.limits.lock().unwrap_or_else(PoisonError::into_inner) = limits;
        beacon::in_target(false);
    }

    /// Whether leaks, or one large run, have left too little room to judge the next run fairly.
    pub fn is_worn(&self) -> bool {
        peak_memory_mib() > self.limits().tightened().memory_mib / 2
    }

    /// Tells the parent how much CPU time the process has used.
    pub fn note_cpu_time(&self) -> Duration {
        let used = clock(libc::CLOCK_PROCESS_CPUTIME_ID);
        self.beacon.cpu_microseconds.fetch_max(used.as_micros() as u64, Relaxed);
        used
    }

    fn limits(&self) -> Limits {
        *self.limits.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn watch(&self) -> Alarm {
        let parent = parent_id();
        let (mut pulse, mut cpu_at_pulse) = (0, Duration::ZERO);
        let (mut cpu_when_active, mut idle) = (Duration::ZERO, Duration::ZERO);
        while parent_id() == parent {
            thread::sleep(TURN);
            let cpu = self.note_cpu_time().saturating_sub(clock(libc::CLOCK_THREAD_CPUTIME_ID));
            let in_target = self.beacon.in_target.load(Relaxed);
            let has_moved = mem::replace(&mut pulse, self.beacon.pulse.load(Relaxed)) != pulse;
            if has_moved {
                cpu_at_pulse = cpu;
            }
            idle += TURN;
            if has_moved || cpu > cpu_when_active + IDLE_CPU {
                (cpu_when_active, idle) = (cpu, Duration::ZERO);
            }
            if let Some(alarm) = self.alarm(in_target, cpu.saturating_sub(cpu_at_pulse), idle) {
                return alarm;
            }
        }
        Alarm::Orphaned
    }

    fn alarm(&self, in_target: bool, busy: Duration, idle: Duration) -> Option<Alarm> {
        let (limits, memory_mib) = (self.limits(), peak_memory_mib());
        let disk_mib = self.beacon.written_bytes.load(Relaxed) >> 20;
        let own_mib = memory_mib.saturating_sub(self.beacon.harness_mib.load(Relaxed) + disk_mib);
        let alarms = [
            (in_target && own_mib > limits.memory_mib, Alarm::Memory),
            (in_target && busy > limits.hang, Alarm::Spinning),
            (in_target && idle > limits.hang, Alarm::Blocked),
            (memory_mib / 2 > limits.memory_mib, Alarm::HarnessMemory),
            (busy > limits.hang.max(HARNESS_PATIENCE), Alarm::HarnessSpinning),
        ];
        alarms.into_iter().find_map(|(is_raised, alarm)| is_raised.then_some(alarm))
    }
}

fn clock(id: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live value of the right type.
    unsafe { libc::clock_gettime(id, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
