//! What testing a program has come to, as plain data.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::execution::{Action, Ending, Errno, Unseen};
use crate::allowance::Allowance;
use crate::campaign::{Conclusion, Share};
use crate::recording::varying::Difference;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Check {
    Integrity,
    Durability,
    Resume,
    Error,
    Invariant,
}

impl Check {
    pub fn name(self) -> &'static str {
        match self {
            Self::Integrity => "integrity",
            Self::Durability => "durability",
            Self::Resume => "resume",
            Self::Error => "error",
            Self::Invariant => "invariant",
        }
    }
}

#[derive(Default)]
pub(crate) struct Summary {
    /// Each with how many commits it has had.
    pub databases: Vec<(String, usize)>,
    pub operations: usize,
    pub trace_hash: u64,
    pub recording_time: Duration,
    pub points: Share,
    /// How many states were judged, after a kill and after power loss.
    pub kills: u64,
    pub power_losses: u64,
    /// The time that they took, on one core.
    pub judging_time: Duration,
    pub resumes: Share,
    pub checks: Share,
    pub errors: Share,
    /// How many calls were failed.
    pub injected: BTreeMap<(Action, Errno), u64>,
    /// Those that were asked for.
    pub applied: Vec<Check>,
    pub findings: Vec<Finding>,
    pub gaps: Vec<Gap>,
    pub warnings: BTreeSet<Warning>,
    pub allowed: BTreeMap<Allowance, u64>,
    /// As `table.column`.
    pub varying: BTreeSet<String>,
    pub time: Duration,
}

impl Summary {
    pub fn conclusion(&self) -> Conclusion {
        match (&self.findings[..], &self.gaps[..]) {
            ([], []) => Conclusion::Passed,
            ([], _) => Conclusion::Incomplete,
            _ => Conclusion::Failed,
        }
    }
}

/// Something that wasn't tested. Names are as the user knows them.
#[derive(Clone, Debug)]
pub(crate) enum Gap {
    NoDatabase,
    /// It opened these, and had nothing to commit.
    NoCommit(Vec<String>),
    Unseen(Unseen),
    NothingAcknowledged,
    /// Undisturbed runs don't even agree on its number of rows.
    OpenTable(String),
    /// This many runs never got to the call that was to fail, which is most of them.
    Unrepeatable(usize),
    TimeUp,
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Warning {
    /// The line matches, and no commit has come since the last that did.
    EmptyPromise(String),
    /// Power loss after the program's end can take back commits of this database.
    NotDurableAtEnd(String),
    /// It was kept from changing this file in the original folder, and did without.
    Refused(PathBuf),
    /// It exits with 0 after an error that leaves this file incomplete.
    CutShort(String),
    /// This many runs failed beside other runs, and not when they were repeated alone.
    Unconfirmed(usize),
}

/// Like failures, told by the first.
pub(crate) struct Finding {
    pub problem: Problem,
    pub occasion: Occasion,
    pub count: usize,
    /// The commits that the failing states come after, of the database that the occasion names first.
    pub commits: BTreeSet<usize>,
    pub cure: Option<Cure>,
    /// Where the folder is saved as it was left.
    pub folder: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Problem {
    Damaged {
        database: String,
        words: String,
    },
    /// How it differs from the last commit.
    NoCommit {
        database: String,
        differences: Vec<Difference>,
    },
    /// The commits after `left` are gone, and with them what `differences` tells.
    Lost {
        database: String,
        left: usize,
        line: String,
        differences: Vec<Difference>,
    },
    /// The next run ended so, or the run that met an error hung.
    Stuck {
        is_next: bool,
        ending: Ending,
        output: Vec<String>,
    },
    /// The next run exited with 0, or the run that met an error did, and the database is unlike an undisturbed run's.
    Unfinished {
        is_next: bool,
        database: String,
        differences: Vec<Difference>,
        output: Vec<String>,
    },
    /// The run that met an error printed the line without the commit that comes before it.
    FalsePromise {
        line: String,
    },
    Broken {
        ending: Ending,
        output: Vec<String>,
    },
}

impl Problem {
    pub fn check(&self) -> Check {
        match self {
            Self::Damaged { .. } => Check::Integrity,
            Self::NoCommit { .. } | Self::Lost { .. } => Check::Durability,
            Self::Stuck { is_next: true, .. } | Self::Unfinished { is_next: true, .. } => {
                Check::Resume
            }
            Self::Stuck { .. } | Self::Unfinished { .. } | Self::FalsePromise { .. } => {
                Check::Error
            }
            Self::Broken { .. } => Check::Invariant,
        }
    }
}

/// What happened to the program, and when.
#[derive(Clone, Debug)]
pub(crate) struct Occasion {
    pub mishap: Mishap,
    /// How many file operations were done.
    pub point: usize,
    /// The call that was next, or that failed, with its file. None at the program's end.
    pub call: Option<(Action, String)>,
    /// For each database that has had commits.
    pub progress: Vec<Progress>,
    /// The other files that aren't as they were at the start.
    pub files: Vec<(String, FileChange)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mishap {
    Kill,
    PowerLoss,
    Error(Errno),
    /// The error was ignored, and the power went after the program's end.
    ErrorAndPowerLoss(Errno),
}

/// How far a database had got.
#[derive(Clone, Debug)]
pub(crate) struct Progress {
    pub database: String,
    pub commit: usize,
    pub commits: usize,
    /// What that commit has changed, and what the next would have.
    pub last: Vec<Difference>,
    pub next: Vec<Difference>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileChange {
    /// With its length.
    New(usize),
    Changed(usize),
    Gone,
}

/// What usually helps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cure {
    Known(Allowance),
    SyncBeforeRename,
    SyncAfterRename,
    KeepJournal,
    SyncCommits,
    OneTransaction,
    SkipWhatIsDone,
    NotRepeatable,
    CopeWithFiles,
    CheckResults,
}
