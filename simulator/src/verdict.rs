//! What the checks make of a run.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use crate::allowance::{Allowance, KnownBug};
use crate::attempts::Attempts;
use crate::case::{ConnectionId, FaultKind};
use crate::coverage::Coverage;
use crate::promise::Check;

/// The judgement of one run, and what the run exercised.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verdict {
    /// The first check that failed.
    pub failure: Option<Failure>,
    /// What could not be judged, and why. All the rest was.
    pub inconclusive: Option<String>,
    /// How many of the workload's statements had their outcome compared.
    pub statements: u64,
    /// How often each allowance was used.
    #[serde(default)]
    pub allowed: BTreeMap<Allowance, u64>,
    /// Covers every call to the host and every result.
    pub trace_hash: u64,
    /// How often each fault fired.
    pub faults: BTreeMap<FaultKind, u64>,
    /// What happened.
    pub coverage: Coverage,
    /// What became of an application's transactions, by name.
    #[serde(default)]
    pub(crate) transactions: BTreeMap<String, Attempts>,
}

/// Whether over 1% of some runs were inconclusive, so that together they haven't passed.
pub(crate) fn has_too_many_inconclusive(inconclusive: u64, runs: u64) -> bool {
    inconclusive > runs / 100
}

/// A failed check: where, what was expected, and what came instead.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// The promise that was broken.
    pub check: Check,
    /// The index of the step at which it showed, or none if that was after the last step.
    pub step: Option<usize>,
    /// The connection that showed it.
    pub conn: Option<ConnectionId>,
    /// The statement that showed it, which may be a probe of the harness.
    pub sql: Option<String>,
    /// What went wrong, in one line.
    pub summary: String,
    /// What was expected: a line for each row, or for the error.
    pub expected: Vec<String>,
    /// What came instead, in the same form.
    pub actual: Vec<String>,
    /// The bug of SQLite's whose marks it has, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_bug: Option<KnownBug>,
    /// What went wrong, without names, values or the occasion. Failures of one kind share it.
    #[serde(default)]
    pub(crate) symptom: String,
    /// The kind of the SQL error that was expected, and of the one that came, if there are such.
    #[serde(default)]
    pub(crate) sql_errors: [Option<String>; 2],
}

impl Failure {
    /// A failure that has no place yet. Its summary is its symptom too.
    pub(crate) fn new(check: Check, summary: impl Into<String>) -> Self {
        let summary = summary.into();
        Self {
            check,
            step: None,
            conn: None,
            sql: None,
            symptom: summary.clone(),
            summary,
            expected: Vec::new(),
            actual: Vec::new(),
            known_bug: None,
            sql_errors: [None, None],
        }
    }

    pub(crate) fn showing(self, expected: Vec<String>, actual: Vec<String>) -> Self {
        Self { expected, actual, ..self }
    }
}

/// Steps are shown counted from 1.
impl Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.step {
            Some(step) => write!(out, "step {}", step + 1)?,
            None => out.write_str("after the last step")?,
        }
        if let Some(conn) = self.conn {
            write!(out, ", connection {conn}")?;
        }
        write!(out, ": {}", self.summary)?;
        let sql: Vec<String> = self.sql.iter().cloned().collect();
        for (label, lines) in [("sql", &sql), ("expected", &self.expected), ("got", &self.actual)] {
            for (index, line) in lines.iter().enumerate() {
                write!(out, "\n  {:<9}{line}", if index == 0 { label } else { "" })?;
            }
        }
        if let Some(KnownBug { name, cause, cure }) = &self.known_bug {
            write!(out, "\n  {:<9}{name}, a known bug of SQLite. {cause}", "cause")?;
            cure.iter().try_for_each(|cure| write!(out, "\n  {:<9}{cure}", "cure"))?;
        }
        Ok(())
    }
}
