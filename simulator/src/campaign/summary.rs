//! The result of a command, as `--json` prints it and `merge` reads it.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::tally::{Ending, Tally, TraceHash};
use super::{Finding, Gap, Plan, TargetKind, Worker};
use crate::migration::{Report, Warning};
use crate::migrator::Cost;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Summary {
    /// Shakedown's version.
    pub version: String,
    /// The target's name and version.
    pub target: String,
    /// Whether the engine and SQLite ran beside each other.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_mixed: bool,
    /// The words of the command line that chose the target.
    pub options: Vec<String>,
    /// A replay has none.
    pub plan: Option<Plan>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sweep: Option<Swept>,
    pub ending: Ending,
    /// What `--time` gave a campaign, in seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_limit: Option<f64>,
    pub seconds: f64,
    /// Of all the worker processes, shrinking included.
    pub cpu_seconds: f64,
    #[serde(flatten)]
    pub tally: Tally,
    /// One for each bug, as far as bugs can be told apart.
    pub failures: Vec<Finding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replayed: Vec<Replayed>,
    /// How many files of a replay were never reached.
    #[serde(skip)]
    pub not_replayed: u64,
    /// Those of a user's own SQL, each as `name=value`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub settings: Vec<String>,
    /// The user's transactions that have to commit at least once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub required: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub migrations: Vec<Migrated>,
    /// What a workload's SQL probably doesn't mean.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub slips: Vec<Warning>,
    /// The gaps that the sums don't show.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<Gap>,
    /// Where a single seed that passed was saved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<String>,
}

impl Summary {
    /// The summary of what one worker has run since `began`, with no failures yet.
    pub fn new(worker: &Worker, tally: Tally, began: Instant) -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            target: worker.target_name().to_owned(),
            is_mixed: worker.target().kind == TargetKind::Mixed,
            options: Vec::new(),
            plan: None,
            sweep: None,
            ending: Ending::Complete,
            seconds: began.elapsed().as_secs_f64(),
            cpu_seconds: worker.cpu_time().as_secs_f64(),
            tally,
            failures: Vec::new(),
            replayed: Vec::new(),
            not_replayed: 0,
            time_limit: None,
            settings: Vec::new(),
            required: Vec::new(),
            migrations: Vec::new(),
            slips: Vec::new(),
            left_out: Vec::new(),
            case: None,
        }
    }
}

/// What a sweep went through.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Swept {
    pub file: String,
    pub io_calls: u64,
    /// How many runs the whole sweep has.
    pub runs: u64,
    /// The words of the command line that a saved case makes needless.
    pub words: Vec<String>,
    /// Of a migration, the points at which it can be cut off, and the errors that its calls can meet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub points: Option<Share>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub errors: Option<Share>,
}

/// How many were tried, of how many there are.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Share {
    pub tried: usize,
    pub all: usize,
}

/// One file of a replay.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Replayed {
    pub case: String,
    pub passed: bool,
    pub trace_hash: TraceHash,
    /// Why it hasn't passed, if it hasn't failed either.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<Gap>,
}

/// What an undisturbed run of a migration does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Migrated {
    pub file: String,
    /// Only if both ways were tried, and they differ.
    pub foreign_keys: Option<bool>,
    #[serde(flatten)]
    pub report: Report,
    /// Only if it has the database to itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
}

impl From<TraceHash> for String {
    fn from(hash: TraceHash) -> Self {
        hash.to_string()
    }
}
