//! The result of a command, as `--json` prints it and `merge` reads it.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::ops::AddAssign;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::{Error, Finding, Gap, Plan, TargetKind, Worker};
use crate::attempts::Attempts;
use crate::case::FaultKind;
use crate::coverage::Coverage;
use crate::migration::{Report, Warning};
use crate::migrator::Cost;
use crate::verdict::Verdict;

/// How many inconclusive runs are listed. All are counted.
const LISTED_INCONCLUSIVE: usize = 100;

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

/// Why no more was run, from the most orderly reason to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ending {
    Complete,
    TimeUp,
    FirstFailure,
    Interrupted,
    /// The harness broke, or could not write.
    Error,
}

impl Ending {
    pub fn of(error: &Error) -> Self {
        if matches!(error, Error::Interrupted) { Self::Interrupted } else { Self::Error }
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

/// Where a case came from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Source {
    Seed(u64),
    Case(String),
}

impl Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Seed(seed) => write!(out, "seed {seed}"),
            Self::Case(path) => out.write_str(path),
        }
    }
}

/// The sum of some runs. It is the same in whatever order they are added.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tally {
    /// How many seeds, or saved cases, were run.
    pub seeds: u64,
    pub statements: u64,
    pub failed: u64,
    pub inconclusive: u64,
    /// How often each allowance was used, by name.
    #[serde(default)]
    pub allowed: BTreeMap<String, u64>,
    pub trace_hash: TraceHash,
    pub faults: BTreeMap<FaultKind, u64>,
    pub coverage: Coverage,
    /// What became of a user's transactions, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub transactions: BTreeMap<String, Attempts>,
    /// The lowest few.
    pub inconclusive_runs: Vec<Inconclusive>,
}

/// A run whose results could not be judged.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Inconclusive {
    #[serde(flatten)]
    pub source: Source,
    pub reason: String,
}

impl Default for Tally {
    fn default() -> Self {
        Self {
            seeds: 0,
            statements: 0,
            failed: 0,
            inconclusive: 0,
            allowed: BTreeMap::new(),
            trace_hash: TraceHash(0),
            faults: FaultKind::ALL.iter().map(|&kind| (kind, 0)).collect(),
            coverage: Coverage::default(),
            transactions: BTreeMap::new(),
            inconclusive_runs: Vec::new(),
        }
    }
}

impl Tally {
    pub fn of(source: Source, verdict: &Verdict) -> Self {
        let reason = verdict.inconclusive.clone().filter(|_| verdict.failure.is_none());
        let mut faults = Self::default().faults;
        faults.extend(&verdict.faults);
        Self {
            seeds: 1,
            statements: verdict.statements,
            failed: verdict.failure.is_some().into(),
            inconclusive: reason.is_some().into(),
            allowed: verdict.allowed.iter().map(|(it, count)| (it.to_string(), *count)).collect(),
            trace_hash: TraceHash(verdict.trace_hash),
            faults,
            coverage: verdict.coverage.clone(),
            transactions: verdict.transactions.clone(),
            inconclusive_runs: Vec::from_iter(reason.map(|reason| Inconclusive { source, reason })),
        }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.seeds += other.seeds;
        self.statements += other.statements;
        self.failed += other.failed;
        self.inconclusive += other.inconclusive;
        self.trace_hash.0 = self.trace_hash.0.wrapping_add(other.trace_hash.0);
        for (kind, count) in other.faults {
            *self.faults.entry(kind).or_default() += count;
        }
        for (name, count) in other.allowed {
            *self.allowed.entry(name).or_default() += count;
        }
        self.coverage += &other.coverage;
        for (name, attempts) in other.transactions {
            *self.transactions.entry(name).or_default() += attempts;
        }
        self.inconclusive_runs.extend(other.inconclusive_runs);
        self.inconclusive_runs.sort();
        self.inconclusive_runs.truncate(LISTED_INCONCLUSIVE);
    }
}

/// One run's trace hash, or the wrapping sum of several. In JSON, 16 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct TraceHash(u64);

impl Display for TraceHash {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:016x}", self.0)
    }
}

impl TryFrom<String> for TraceHash {
    type Error = std::num::ParseIntError;

    fn try_from(digits: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(&digits, 16).map(Self)
    }
}

impl From<TraceHash> for String {
    fn from(hash: TraceHash) -> Self {
        hash.to_string()
    }
}
