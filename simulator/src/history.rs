//! What a run observed: all that the checks may read.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::case::{ConnectionId, FaultKind, ProcessId, Settings, Slot};
use crate::content::{Audit, Content};
use crate::interference::Trial;
use crate::migration::Review;
use crate::replication::Replication;
use crate::sql::{self, Kind, Pragma, Rewrite};
use crate::value::{ErrorClass, Rows, SqlError, Value};
use crate::world::{Files, IoEvent, Marks, Moment, Panic, Upkeep, Waits};

/// Everything that happened in one run of a case.
#[derive(Debug)]
pub(crate) struct History {
    pub settings: Settings,
    /// In the order in which they ended.
    pub records: Vec<Record>,
    /// In order. The last is the run's end, unless the run broke down.
    pub inspections: Vec<Inspection>,
    /// In order. A kill that left nobody is an inspection instead.
    pub kills: Vec<Kill>,
    pub odd_files: Vec<OddFile>,
    pub trials: Vec<Trial>,
    pub breakdown: Option<Breakdown>,
    /// Only a case with an application has them.
    pub observations: Option<Observations>,
    /// Only if the case uses the replication log.
    pub replication: Option<Replication>,
    /// How often each fault fired.
    pub faults: BTreeMap<FaultKind, u64>,
    /// Covers every call to the host and every result.
    pub trace_hash: u64,
    /// Every call to the host, if the run was asked to keep them.
    pub io: Vec<IoEvent>,
}

impl History {
    /// The user's database, if the run began with one.
    pub fn start(&self) -> Option<&Start> {
        self.observations.as_ref()?.start.as_deref().ok()
    }
}

/// One operation of one connection.
#[derive(Clone, Debug, Hash)]
pub(crate) struct Record {
    /// The step that it belongs to. Those after the last step have none.
    pub step: Option<usize>,
    pub conn: ConnectionId,
    pub origin: Origin,
    pub operation: Operation,
    pub outcome: Outcome,
    pub start: Moment,
    pub end: Moment,
    /// The wall clock, in Unix seconds. It stands still during a step, and no two steps share it.
    pub clock: i64,
    /// When it wrote to the WAL or journal, which only the one writer can do.
    pub logged_at: Option<Moment>,
    /// Whether it wrote to any file.
    pub wrote: bool,
    /// Whether a fault hit it.
    pub faulted: bool,
    pub waits: Waits,
    pub marks: Marks,
    pub before: ConnectionState,
    pub after: ConnectionState,
}

/// Who asked for an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    /// The case.
    Workload,
    /// The harness, to see that an application's invariant holds.
    Invariant,
    /// The harness, to see what a connection sees.
    Probe,
    /// The harness, to read what the replica lacks. It does so through a connection of its own.
    Shipment,
    /// The harness, to see the change log's newest records.
    LogProbe,
    /// The harness, to see that a commit is possible once the faults have stopped.
    LivenessProbe,
    /// The harness, to compare the statement that follows with another form of it.
    Rewrite(Rewrite),
}

#[derive(Clone, Debug, Hash)]
pub(crate) enum Operation {
    /// Opens the connection and applies the settings. Each row of its outcome is one of their
    /// statements, followed by the values of its answer.
    Connect,
    /// Runs a statement from its start to its end.
    Execute(Sql),
    Prepare(Sql),
    /// Starts a prepared query and reads some rows.
    Start(Slot, Sql),
    /// Reads more rows.
    Continue(Slot),
    /// Abandons a half-read query.
    Reset(Slot),
    Close,
}

/// A statement and its parameters.
#[derive(Clone, Debug, Hash)]
pub(crate) struct Sql {
    pub text: Rc<str>,
    pub kind: Kind,
    pub params: Vec<Value>,
}

impl Sql {
    pub fn new(text: &str, params: &[Value]) -> Self {
        Self { text: text.into(), kind: Kind::of(text), params: params.to_vec() }
    }

    pub fn begins_with(&self, keyword: &str) -> bool {
        sql::begins_with(&self.text, keyword)
    }

    pub fn pragma(&self) -> Option<Pragma> {
        matches!(self.kind, Kind::Pragma | Kind::Physical).then(|| Pragma::parse(&self.text))?
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Outcome {
    /// It ran to its end.
    Done(Rows),
    /// A query gave these rows, and may have more.
    Paused(Rows),
    /// The statement didn't compile.
    Rejected(SqlError),
    Failed(SqlError),
    /// The process died first.
    Interrupted,
}

/// What a connection says of itself between operations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ConnectionState {
    /// An explicit transaction is open.
    pub in_transaction: bool,
    pub holds_snapshot: bool,
    /// A query is half-read.
    pub has_open_query: bool,
    pub changes: u64,
    pub last_insert_rowid: i64,
}

impl Record {
    pub fn sql(&self) -> Option<&Sql> {
        match &self.operation {
            Operation::Execute(sql) | Operation::Prepare(sql) | Operation::Start(_, sql) => {
                Some(sql)
            }
            _ => None,
        }
    }

    /// The statement that it ran, or tried to run, to the end.
    pub fn executed(&self) -> Option<&Sql> {
        match &self.operation {
            Operation::Execute(sql) => Some(sql),
            _ => None,
        }
    }

    /// The pragma that it ran, or tried to run.
    pub fn pragma(&self) -> Option<Pragma> {
        self.executed()?.pragma()
    }

    pub fn error(&self) -> Option<&SqlError> {
        match &self.outcome {
            Outcome::Rejected(error) | Outcome::Failed(error) => Some(error),
            _ => None,
        }
    }

    pub fn error_class(&self) -> Option<ErrorClass> {
        self.error().map(|error| error.class)
    }

    pub fn rows(&self) -> Option<&Rows> {
        match &self.outcome {
            Outcome::Done(rows) | Outcome::Paused(rows) => Some(rows),
            _ => None,
        }
    }
}

/// The end of one process, while another had the database open or was about to open it.
#[derive(Debug)]
pub(crate) struct Kill {
    pub process: ProcessId,
    pub step: Option<usize>,
    /// After the records of all that it cut short, and before a survivor's next call.
    pub at: Moment,
    pub upkeep: Option<Upkeep>,
}

/// A look at the whole database while no step is running.
#[derive(Debug, Hash)]
pub(crate) struct Inspection {
    pub occasion: Occasion,
    /// The step that led to it. The run's end has none.
    pub step: Option<usize>,
    pub at: Moment,
    /// What the target finds.
    pub by_target: Option<Audit>,
    /// What real SQLite finds in a copy of the target's files.
    pub by_sqlite: Option<Audit>,
}

impl Inspection {
    /// Its audits, each with who made it.
    pub fn audits(&self) -> impl Iterator<Item = (Auditor, &Audit)> {
        let audits = [(Auditor::Target, &self.by_target), (Auditor::Sqlite, &self.by_sqlite)];
        audits.into_iter().filter_map(|(auditor, audit)| Some((auditor, audit.as_ref()?)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Auditor {
    Target,
    Sqlite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Occasion {
    /// At an `audit` step or after the last, through a connection that is still open.
    Live,
    /// After every connection was closed.
    Reopen,
    /// No process is left.
    ProcessKill,
    PowerLoss,
}

/// The audits of a file that the target would never write.
#[derive(Debug, Hash)]
pub(crate) struct OddFile {
    pub step: usize,
    pub at: Moment,
    pub oddity: Oddity,
    pub by_target: Audit,
    /// About damage, it is asked only if the target finds nothing wrong.
    pub by_sqlite: Option<Audit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Oddity {
    /// It is a copy of the database in which one byte was changed.
    Damage { offset: usize, byte: u8 },
    /// Real SQLite made it, and it is sound.
    Format(FileFormat),
}

/// How a file differs from those that SQLite makes by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FileFormat {
    Utf16 { is_big_endian: bool },
    AutoVacuum { is_incremental: bool },
    SchemaFormat(u8),
    ReservedBytes(u8),
}

/// What a run adds for a user's application.
#[derive(Debug)]
pub(crate) struct Observations {
    /// Or why the user's files give none.
    pub start: Result<Rc<Start>, String>,
    /// What an undisturbed migration does on real SQLite, or why that can't be read.
    pub review: Option<Result<Rc<Review>, String>>,
    pub readings: Vec<Reading>,
    /// After the last step.
    pub last_reading: Option<Reading>,
    pub attempts: Vec<Attempt>,
}

/// One go at one of an application's transactions.
#[derive(Debug)]
pub(crate) struct Attempt {
    pub transaction: String,
    /// For each of its statements that began, the index of its record.
    pub records: Vec<usize>,
    /// The statement that lacked a value, or didn't meet its `@require`.
    pub given_up_at: Option<usize>,
}

/// The database with which a run began.
#[derive(Clone, Debug)]
pub(crate) struct Start {
    /// As the target found them.
    pub files: Files,
    /// The database file by itself, after any recovery.
    pub image: Vec<u8>,
    pub content: Content,
    /// The statements that give each connection the setup's TEMP objects.
    pub temporaries: Vec<String>,
    /// The full-text indexes that are out of step with their tables.
    pub drifted: BTreeSet<String>,
}

/// Each invariant's result, at the inspection of that moment.
#[derive(Debug)]
pub(crate) struct Reading {
    pub at: Moment,
    pub results: Vec<Result<Rows, SqlError>>,
    /// The full-text indexes that are out of step with their tables.
    pub drifted: BTreeSet<String>,
}

/// The target panicked or hung, which ends the run.
#[derive(Clone, Debug, Hash)]
pub(crate) struct Breakdown {
    pub step: Option<usize>,
    pub conn: Option<ConnectionId>,
    pub cause: BreakdownCause,
}

#[derive(Clone, Debug, Hash)]
pub(crate) enum BreakdownCause {
    Panic(Panic),
    /// One operation made more calls than any should.
    Hang,
}
