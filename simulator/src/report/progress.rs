//! News of a running campaign, on standard error: a bar on a terminal, and a line now and then elsewhere.

use std::io::{self, Write};
use std::sync::Once;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use indicatif::{HumanDuration, ProgressBar, ProgressState, ProgressStyle};

use super::words::{counted, number, printable, size};
use crate::campaign::{Finding, Observer, Share};
use crate::program::Stage;
use crate::verdict::Failure;

/// The time between plain lines.
const LINE_SECONDS: u64 = 30;

/// A longer wait than this is told of at once.
const LONG_WAIT: Duration = Duration::from_secs(5);

pub(crate) struct Progress {
    bar: ProgressBar,
    lines: AtomicU64,
}

impl Progress {
    /// The bar is full when the seeds or the time run out, whichever comes first.
    pub fn new(seeds: Option<u64>, time: Option<Duration>) -> Self {
        let gauge = move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            let by_seeds = seeds.map(|seeds| state.pos() as f64 / seeds.max(1) as f64);
            let by_time = time.map(|time| state.elapsed().div_duration_f64(time));
            if let Some(share) = by_seeds.into_iter().chain(by_time).reduce(f64::max) {
                let full = (share.min(1.0) * 24.0) as usize;
                let _ = write!(out, "{}{} ", "█".repeat(full), "░".repeat(24 - full));
            }
        };
        let style = ProgressStyle::with_template("{spinner} {gauge}{elapsed_precise}  {wide_msg}");
        let style = style.expect("a valid template").with_key("gauge", gauge);
        let bar = ProgressBar::no_length().with_style(style);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        Self { bar, lines: AtomicU64::new(0) }
    }

    fn set_status(&self, status: String) {
        let seconds = self.bar.elapsed().as_secs();
        let due = seconds / LINE_SECONDS;
        if self.bar.is_hidden() && self.lines.fetch_max(due, Relaxed) < due {
            self.say(&format!("{seconds} s: {status}"));
        }
        self.bar.set_message(status);
    }

    fn say(&self, line: &str) {
        // News that nobody can read is no reason to stop.
        self.bar.suspend(|| drop(writeln!(io::stderr(), "{}", printable(line))));
    }
}

impl Observer for Progress {
    fn advanced(&self, seeds: u64, failed: u64) {
        let elapsed = self.bar.elapsed();
        let rate = number((seeds as f64 / elapsed.as_secs_f64()) as u64);
        let status = format!("{}, {rate}/s, {} failed", counted(seeds, "seed"), number(failed));
        self.bar.set_position(seeds);
        self.set_status(status);
    }

    fn found(&self, seed: u64, failure: &Failure) {
        let summary: String =
            failure.summary.lines().take(1).flat_map(str::chars).take(120).collect();
        self.say(&format!("seed {seed} fails {}: {summary}", failure.check.name()));
    }

    fn saved(&self, finding: &Finding) {
        if let Some(seed) = finding.seed {
            self.say(&format!("seed {seed} is {}", size(finding)));
        }
    }
}

/// The same, for the stages of a program's test.
pub(crate) struct ProgramProgress(Progress);

impl ProgramProgress {
    pub fn new() -> Self {
        Self(Progress::new(None, None))
    }

    pub fn show(&self, stage: Stage, Share { tried, all }: Share, failed: usize) {
        let [tried, all, failed] = [tried, all, failed].map(|it| number(it as u64));
        self.0.set_status(match stage {
            Stage::Recording => "recording the program".to_owned(),
            Stage::Crashes => format!("crashing it at {tried} of {all} points"),
            Stage::Trials(check) => {
                format!("{}: {tried} of {all} runs, {failed} failed", check.name())
            }
        });
    }
}

/// The same, for the sweep of a migration.
pub(crate) struct MigrationProgress(Progress, Once);

impl MigrationProgress {
    pub fn new() -> Self {
        let progress = Progress::new(None, None);
        progress.set_status("running it once, without faults".to_owned());
        Self(progress, Once::new())
    }

    pub fn show(&self, Share { tried, all }: Share, failed: u64, time_left: Duration) {
        let [tried, all, failed] = [tried as u64, all as u64, failed].map(number);
        let left = HumanDuration(time_left);
        let status = format!("{tried} of {all} runs, {failed} failed, about {left} left");
        if self.0.bar.is_hidden() && time_left > LONG_WAIT {
            self.1.call_once(|| self.0.say(&status));
        }
        self.0.set_status(status);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
