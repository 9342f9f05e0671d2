//! The sum of some runs, and why no more were run.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::Error;
use crate::attempts::Attempts;
use crate::case::FaultKind;
use crate::coverage::Coverage;
use crate::verdict::Verdict;

/// How many inconclusive runs are listed. All are counted.
const LISTED_INCONCLUSIVE: usize = 100;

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
