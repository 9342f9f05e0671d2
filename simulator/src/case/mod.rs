//! A run as plain data.
//!
//! A [`Case`] holds no expected results, so any subset of its steps is a Case too. Faults and
//! timing belong to the step that they hit, so deleting one step leaves the fate of the rest alone.

pub(crate) mod application;
mod database;
mod fault;
mod file;
mod json;
mod pragma;
mod processes;
mod saved;
mod script;
mod settings;
mod text;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::value::Value;
use application::MIGRATION;
pub use fault::{Call, Fault, FaultKind, FileRole};
pub use processes::{ProcessId, Processes};
pub use saved::SavedCase;
pub(crate) use script::inline_parameters;
pub use settings::{JournalMode, Settings, Synchronous};
pub use text::LoadError;

/// The version of the case format that this build writes, and the newest that it reads.
pub const FORMAT: u32 = 1;

/// Which connection a step runs on.
pub type ConnectionId = u8;

/// Which of a connection's prepared statements a step means.
pub type Slot = u8;

/// The settings and steps of one run.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Case {
    /// How the database and its connections are set up.
    pub settings: Settings,
    /// What happens, in the order in which it begins.
    pub steps: Vec<Step>,
}

impl Case {
    /// A case of the given steps.
    pub fn new(settings: Settings, steps: Vec<Step>) -> Self {
        Self { settings, steps }
    }

    /// The place of its migration, if no other step can change the database.
    pub(crate) fn lone_migration(&self) -> Option<usize> {
        use Action::{Close, Heal, Invariants, Reopen};
        self.settings.application.as_ref()?.program().transaction(MIGRATION)?;
        let is_idle =
            |it: &Action| matches!(it, Close | Heal | Invariants | Reopen) || it.crash().is_some();
        let mut others = self.steps.iter().enumerate().filter(|(_, step)| !is_idle(&step.action));
        let ((index, only), None) = (others.next()?, others.next()) else { return None };
        matches!(&only.action, Action::Transaction { name, .. } if name == MIGRATION)
            .then_some(index)
    }
}

/// One action, with the faults that hit it and its timing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "json::StepFields", into = "json::StepFields")]
#[non_exhaustive]
pub struct Step {
    /// The connection that acts. It is opened on first use. Events such as a crash ignore it.
    pub conn: ConnectionId,
    /// What happens.
    pub action: Action,
    /// What goes wrong during the step.
    pub faults: Vec<Fault>,
    /// Without it, the step ends before the next begins.
    pub timing: Option<Timing>,
    /// How many times its statement is stepped again after a busy error, without a reset.
    pub retries: u8,
    /// Its statement is also run in rewritten forms, which must agree with it. That is done only
    /// while no other connection is open.
    pub cross_check: bool,
}

impl Step {
    /// A step with no faults that overlaps no later step.
    pub fn new(conn: ConnectionId, action: Action) -> Self {
        Self { conn, action, faults: Vec::new(), timing: None, retries: 0, cross_check: false }
    }

    /// A step that runs one statement without parameters.
    pub fn sql(conn: ConnectionId, sql: impl Into<String>) -> Self {
        Self::new(conn, Action::Sql { sql: sql.into(), params: Vec::new() })
    }
}

/// What a step does.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Action {
    /// Runs one statement to its end.
    Sql {
        /// The statement.
        sql: String,
        /// The values of its parameters. Missing ones are NULL, and extra ones are ignored.
        params: Vec<Value>,
    },
    /// Compiles a statement into a slot, in place of what was there.
    Prepare {
        /// Where it is kept.
        slot: Slot,
        /// The statement.
        sql: String,
    },
    /// Reads rows from a slot's query, or runs its other statement to the end. An empty slot does nothing.
    Fetch {
        /// Where the statement is kept.
        slot: Slot,
        /// How many rows at most.
        rows: u32,
        /// Bound if this fetch starts the statement.
        params: Vec<Value>,
    },
    /// Abandons a slot's half-read query. The statement stays prepared.
    Reset {
        /// Where the statement is kept.
        slot: Slot,
    },
    /// Brings the replica up to date. Faults aimed at [`FileRole::Replica`] hit the replica, and
    /// others the source. Without a replication log it does nothing.
    Replicate,
    /// Runs a transaction of the case's workload. At its first error it is rolled back.
    Transaction {
        /// Its name in the workload. An unknown one does nothing.
        name: String,
        /// The values of its parameters.
        params: BTreeMap<String, Value>,
    },
    /// Runs the invariants of the case's workload, on one snapshot.
    Invariants,
    /// Reads the whole database and checks its integrity, if this is the only open connection and
    /// it is in no transaction.
    Audit,
    /// Closes the connection.
    Close,
    /// Waits for running steps, then closes every connection.
    Reopen,
    /// As [`Self::Reopen`]. Then the target must notice any damage that real SQLite does, in some
    /// copies of the database that have one byte changed, and must read a file in a rare format.
    OddFiles {
        /// Decides which bytes, and which format.
        seed: u32,
    },
    /// Ends all faults that last until healed.
    Heal,
    /// Kills every process now, in the middle of any running steps.
    ProcessKill,
    /// Kills one process now. The others go on.
    KillOne {
        /// The victim. If it has no connection open, nothing happens.
        process: ProcessId,
    },
    /// Cuts the power now, in the middle of any running steps.
    PowerLoss {
        /// Decides which unsynced sectors survive.
        seed: u32,
        /// Whether unsynced writes may also leave garbage.
        torn: bool,
    },
    /// Kills every process now. In a case with this step, the bundled SQLite runs all steps before the
    /// first one, with every sync, and the target goes on from the files that it leaves.
    Handover {
        /// SQLite's journal mode. The settings' own applies to the target.
        journal_mode: JournalMode,
    },
}

impl Action {
    /// The statement that the action runs or prepares.
    pub fn sql(&self) -> Option<&str> {
        match self {
            Self::Sql { sql, .. } | Self::Prepare { sql, .. } => Some(sql),
            _ => None,
        }
    }

    /// The fault that it stands for, if it is a crash of all processes.
    pub(crate) fn crash(&self) -> Option<Fault> {
        match *self {
            Self::ProcessKill => Some(Fault::new(FaultKind::ProcessKill, 1)),
            Self::PowerLoss { seed, torn } => {
                let kind = if torn { FaultKind::TornWrite } else { FaultKind::PowerLoss };
                Some(Fault { seed, ..Fault::new(kind, 1) })
            }
            _ => None,
        }
    }

    /// Whether one connection acts, as opposed to a process or the machine.
    pub fn has_connection(&self) -> bool {
        !matches!(
            self,
            Self::Reopen
                | Self::Heal
                | Self::ProcessKill
                | Self::KillOne { .. }
                | Self::PowerLoss { .. }
                | Self::Handover { .. }
                | Self::OddFiles { .. }
        )
    }
}

/// How a step overlaps those after it. Time is counted in ticks: an undelayed call takes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Timing {
    /// The next step begins this many ticks after this one began, or when this one ends.
    #[serde(default)]
    pub lead: u32,
    /// How the step's calls are delayed.
    #[serde(default)]
    pub pace: Pace,
    /// Decides the delays.
    #[serde(default, skip_serializing_if = "fault::is_default")]
    pub seed: u32,
}

impl Timing {
    /// The timing with these fields.
    pub fn new(lead: u32, pace: Pace, seed: u32) -> Self {
        Self { lead, pace, seed }
    }
}

/// A style of delaying a step's calls to the outside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Pace {
    /// One tick for each call.
    #[default]
    Steady,
    /// A short random delay at every call: running steps take turns at random.
    Jitter,
    /// Mostly quick, with delays of every length now and then.
    Stutter,
    /// Quick, but for one long pause.
    Stall,
    /// Steady, but for a pause of this many ticks once the lead is used up. The steps after it run
    /// in the pause, which makes it the simplest form of a race.
    Pause(u32),
}
