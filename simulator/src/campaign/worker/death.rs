//! Whose fault it is that a worker died.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::Ordering::Relaxed;

use super::Limits;
use super::watchdog::Alarm;
use crate::beacon::Beacon;
use crate::campaign::{Error, Result};
use crate::case::{Case, ConnectionId};
use crate::promise::Check;
use crate::verdict::{Failure, Verdict};

/// How many lines of a dead target's output a failure shows.
const SHOWN_LINES: usize = 6;

const TOO_MUCH_MEMORY: &str = "the target used too much memory";

/// The step at which the target ran out of time or memory, if that is the failure.
pub(super) fn exhausted_at(failure: &Failure) -> Option<usize> {
    failure.step.filter(|_| failure.check == Check::Hang || failure.symptom == TOO_MUCH_MEMORY)
}

pub(super) struct Death {
    /// The seed that was running, if seeds were.
    pub seed: u64,
    status: ExitStatus,
    in_reference: bool,
    in_target: bool,
    place: (Option<usize>, ConnectionId),
    last_words: String,
    /// The user has seen the last words already.
    were_echoed: bool,
}

impl Death {
    pub fn new(status: ExitStatus, beacon: &Beacon, last_words: &[u8], were_echoed: bool) -> Self {
        Self {
            seed: beacon.seed.load(Relaxed),
            status,
            in_target: beacon.in_target.load(Relaxed),
            in_reference: beacon.in_reference.load(Relaxed),
            place: beacon.place(),
            last_words: String::from_utf8_lossy(last_words).trim().to_owned(),
            were_echoed,
        }
    }

    /// The verdict on the case that was running, or an error if the harness is to blame.
    pub fn verdict(&self, case: &Case, limits: Limits) -> Result<Verdict> {
        let too_much = match self.alarm() {
            Some(Alarm::HarnessMemory) => Some("judging it took more than twice the memory limit"),
            Some(Alarm::HarnessSpinning) if self.in_reference => {
                Some("a statement is too much work for the reference")
            }
            _ => None,
        };
        if let Some(reason) = too_much {
            return Ok(Verdict { inconclusive: Some(reason.to_owned()), ..Verdict::default() });
        }
        let Some((check, summary)) = self.charge(limits) else {
            return Err(Error::Harness(self.describe()));
        };
        let (step, conn) = self.place;
        let sql = step.and_then(|step| case.steps.get(step)?.action.sql()).map(str::to_owned);
        let lines: Vec<String> = self.last_words.lines().map(str::to_owned).collect();
        let actual = lines[lines.len().saturating_sub(SHOWN_LINES)..].to_vec();
        let mut failure =
            Failure { step, conn: Some(conn), sql, actual, ..Failure::new(check, summary) };
        // The summary names a limit, and the candidates of a shrink run under another.
        failure.symptom = self.symptom().map_or(failure.symptom, str::to_owned);
        Ok(Verdict { failure: Some(failure), ..Verdict::default() })
    }

    /// How the process ended, and what it printed last.
    pub fn describe(&self) -> String {
        let how = match self.alarm() {
            Some(Alarm::HarnessSpinning) => "made no progress".to_owned(),
            Some(Alarm::HarnessMemory) => "used twice the memory limit".to_owned(),
            _ => format!("ended with {}", self.status),
        };
        let last_words = if self.were_echoed { "" } else { &self.last_words };
        format!("a worker process {how}\n{last_words}").trim_end().to_owned()
    }

    fn alarm(&self) -> Option<Alarm> {
        self.status.code().and_then(Alarm::of_status)
    }

    fn symptom(&self) -> Option<&'static str> {
        match self.alarm()? {
            Alarm::Spinning => Some("the target ran without any I/O"),
            Alarm::Blocked => Some("the target blocked its thread"),
            Alarm::Memory => Some(TOO_MUCH_MEMORY),
            _ => None,
        }
    }

    fn charge(&self, limits: Limits) -> Option<(Check, String)> {
        let seconds = limits.hang.as_secs_f64();
        Some(match self.alarm() {
            Some(Alarm::Spinning) => {
                (Check::Hang, format!("the target ran for {seconds} CPU-seconds without any I/O"))
            }
            Some(Alarm::Blocked) => {
                (Check::Hang, format!("the target blocked its thread for {seconds} seconds"))
            }
            Some(Alarm::Memory) => {
                (Check::Panic, format!("the target used over {} MiB of memory", limits.memory_mib))
            }
            Some(Alarm::HarnessSpinning | Alarm::HarnessMemory | Alarm::Orphaned) => return None,
            None => (Check::Panic, self.crash()?),
        })
    }

    fn crash(&self) -> Option<String> {
        let signal = match self.status.signal() {
            Some(libc::SIGSEGV) => "a segmentation fault or a stack overflow (SIGSEGV)".to_owned(),
            Some(libc::SIGABRT) => "an abort (SIGABRT)".to_owned(),
            Some(libc::SIGKILL) => "SIGKILL, as when the machine runs out of memory".to_owned(),
            Some(_) => self.status.to_string(),
            None if self.in_target => {
                return Some(format!("the target ended the process with {}", self.status));
            }
            None => return None,
        };
        if self.in_target {
            return Some(format!("the target died of {signal}"));
        }
        // Rust says so when it aborts. Any other signal in the harness most likely comes of a damaged heap.
        let by_harness = ["panicked at", "fatal runtime error", "memory allocation of"];
        let is_harness = by_harness.iter().any(|words| self.last_words.contains(words));
        (!is_harness)
            .then(|| format!("the process died of {signal}, after the target had returned"))
    }
}
