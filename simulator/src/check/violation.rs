//! What a check has found, as data. [`wording`](super::wording) makes prose of it, last.

use std::rc::Rc;

use crate::allowance::Allowance;
use crate::case::{ConnectionId, JournalMode, Synchronous};
use crate::history::{Auditor, Inspection, Occasion, Oddity, Record};
use crate::interference::{Move, Side};
use crate::promise::Check;
use crate::value::{Row, SqlError};
use crate::world::{Moment, Panic};

/// A broken promise, and when it showed. The earliest of a run is the one to report.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Violation {
    pub check: Check,
    pub problem: Problem,
    pub expected: Shown,
    pub actual: Shown,
    pub details: Vec<Detail>,
    /// The allowance that names it, and that the run wasn't granted.
    pub named: Option<Allowance>,
    pub at: Moment,
    pub step: Option<usize>,
    pub conn: Option<ConnectionId>,
    pub sql: Option<Rc<str>>,
}

/// What a comparison gives.
pub(super) type Checked<T = ()> = Result<T, Box<Violation>>;

macro_rules! problems {
    ($($problem:ident $({ $($field:ident: $type:ty),* })? $line:literal,)*) => {
        /// What went wrong.
        #[derive(Clone, Debug, PartialEq)]
        pub(super) enum Problem { $($problem $({ $($field: $type),* })?,)* }

        impl Problem {
            /// Its line, with a placeholder for each field.
            pub fn template(&self) -> &'static str {
                match self { $(Self::$problem { .. } => $line,)* }
            }

            pub fn line(&self) -> String {
                match self {
                    $(Self::$problem $({ $($field),* })? => format!($line $($(, $field = $field)*)?),)*
                }
            }
        }
    };
}

problems! {
    ShouldHaveFailed "the statement should have failed",
    ShouldHaveSucceeded "the statement should have succeeded",
    WrongError "the statement failed with the wrong error",
    WrongColumns "the result has the wrong columns",
    WrongRows "the statement gave the wrong rows",
    WrongFirstRows "the half-read query gave the wrong rows",
    WrongReturning "RETURNING gave the wrong rows",
    PlanChangesRows "the query gives other rows than it does without optimisations",
    PartsDontAddUp "the rows for which WHERE is true, false and NULL don't add up to all rows",
    WriteMissesRows "the statement changes another number of rows than its WHERE selects",
    WrongTransactionState "the statement left the wrong transaction state",
    WrongCounter { function: &'static str } "the statement left the wrong {function}",
    WrongSetting { name: String } "the target gives the wrong answer for {name}",
    NothingWritten "the transaction changes the database, but the target wrote nothing",
    UnfinishedCheckpoint "the checkpoint succeeds, and leaves frames behind",
    Denied { allowance: Allowance } "the run needs the allowance {allowance}",

    ErrorWithoutFault "an I/O error has no fault behind it",
    ErrorWithoutReason "the statement failed for no reason",
    NotOpened "the connection could not be opened",
    BusyWithoutRival "a busy error has no rival",
    BusyBeforeTimeout "a busy error comes before the timeout has passed",
    EmptyCommit "the commit succeeds, though an I/O error has rolled its transaction back",
    CannotCommit "the target can't commit, though the faults have stopped",
    Panicked { panic: Panic } "the target panicked: {panic}",
    Hung "the target keeps making calls, and never finishes",

    WrongContent { witness: Witness, part: Part } "{witness} {part}",
    FailedCommitIsThere "a commit that failed or was cut short is in the database",
    LostCommitIsBack "a commit that power loss had taken is back in the database",
    Damaged { auditor: Auditor } "{auditor} finds the database damaged",
    MissedDamage "the target misses damage that real SQLite finds",
    CommitAfterMove { how: Move } "after {how}, the target acknowledges a commit that recovery wouldn't find",
    LossAfterMove { how: Move } "after {how}, the target closes the database without an earlier commit",
    WalAfterMove { how: Move } "after {how}, closing removes another's WAL, or leaves its own for another",
    ReservedBytesWritten "the target writes to a file whose reserved bytes are in use",
    WrongIndex "an index disagrees with its table",

    WrongLog "the change log isn't what this step's changes call for",
    NoRebuild { cause: String } "the log doesn't rebuild the database: {cause}",

    UnreadableCopy "the target can't read a copy of its files, as a kill would leave them",
    ReplicaAhead "after the crash, the replica is ahead of its source",
    NotShipped { number: u64 } "the source won't ship what follows transaction {number}",
    ReplicaBehind "the source doesn't bring the replica up to date",
    ReplicaWritten "the replica takes a write of its own",
    SourceFails "the source fails",
    ReplicaFails "the replica fails",
    ReplicaChanged "the replica has changed and its position hasn't",
    WrongPosition "the replica is at another position",
    UnknownPosition "the replica is at a position that the source never had",
    WarningInOtherFormat "the statement warns, though the format isn't `statement`",
    WarningWithoutWrite "the statement warns, though it writes nothing",
    WarningWhenSafe "the statement warns, though it is safe",
    WarningWithoutText "the statement warns, though the log doesn't have its text",
    WarningNotShown "SHOW WARNINGS missed an unsafe statement of the transaction",
    SafeWithoutText "the statement is safe, and the log doesn't have its text",
    UnsafeAsText "the statement is unsafe, and the mixed format has logged it as text",
    UnsafeWithoutWarning "the statement is unsafe, and gave no warning",
}

/// Where a wrong content was seen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Witness {
    Audit(Auditor),
    /// In what was left when acknowledged commits were lost.
    Loss,
    Rebuild,
    Replica,
}

/// The part of a database's content that is wrong.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Part {
    Schema,
    Table(String),
    Header,
}

/// What a violation's line says besides its problem.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Detail {
    After(Occasion),
    /// The transaction fits none of this many versions.
    Versions(usize),
    /// The content is none of this many other states either.
    OtherStates(usize),
    InOddFile(Oddity),
    OnReplica,
    /// SQLite has had that side open.
    Visited {
        side: Side,
        writes: bool,
    },
    /// The entry that the replica was given.
    Entry {
        number: u64,
        form: EntryForm,
        was_interrupted: bool,
    },
    /// The settings let power loss do this.
    Risk(JournalMode, Synchronous),
    /// The reference let the statement pass, and now has a row without its parent.
    OrphanInReference,
    /// The reference refused the statement for a foreign key, though no row would lack its parent.
    NoOrphanInReference,
    /// The reference has failed on a constant, which no row need have come to.
    FailingConstant,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum EntryForm {
    Snapshot,
    Rows,
    Text,
    TextAndRows,
}

/// One side of a violation: what was expected, or what came.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Shown {
    Nothing,
    /// A statement's success, with its rows if it gave any.
    Success(Vec<Row>),
    /// Rows whose order doesn't count.
    Sorted(Vec<Row>),
    Ordered(Vec<Row>),
    Error(SqlError),
    Lines(Vec<String>),
}

impl Shown {
    pub const SUCCESS: Self = Self::Success(Vec::new());

    pub fn line(text: impl ToString) -> Self {
        Self::Lines(vec![text.to_string()])
    }

    pub fn result(result: &Result<Vec<Row>, SqlError>) -> Self {
        result.clone().map_or_else(Self::Error, Self::Ordered)
    }

    pub fn error(&self) -> Option<&SqlError> {
        match self {
            Self::Error(error) => Some(error),
            _ => None,
        }
    }
}

impl Violation {
    /// A violation that has no place yet.
    pub fn new(check: Check, problem: Problem) -> Self {
        Self {
            check,
            problem,
            expected: Shown::Nothing,
            actual: Shown::Nothing,
            details: Vec::new(),
            named: None,
            at: Moment::default(),
            step: None,
            conn: None,
            sql: None,
        }
    }

    /// An error where none was due.
    pub fn of_error(check: Check, problem: Problem, error: &SqlError) -> Self {
        Self::new(check, problem).showing(Shown::SUCCESS, Shown::Error(error.clone()))
    }

    /// Something that only an allowance lets go unjudged, in a run that wasn't granted it.
    pub fn of_denial(allowance: Allowance) -> Self {
        Self::new(Check::Result, Problem::Denied { allowance })
    }

    pub fn showing(self, expected: Shown, actual: Shown) -> Self {
        Self { expected, actual, ..self }
    }

    pub fn with(mut self, detail: Detail) -> Self {
        self.details.push(detail);
        self
    }

    pub fn at(self, at: Moment, step: Option<usize>) -> Self {
        Self { at, step, ..self }
    }

    pub fn in_record(self, record: &Record) -> Self {
        let sql = record.sql().map(|sql| sql.text.clone());
        Self { conn: Some(record.conn), sql, ..self.at(record.end, record.step) }
    }

    pub fn in_inspection(self, inspection: &Inspection) -> Self {
        self.at(inspection.at, inspection.step).with(Detail::After(inspection.occasion))
    }
}

/// Why a part of a run wasn't judged.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Gap {
    /// With the step whose open outcome it goes back to.
    OpenTable {
        name: String,
        step: Option<usize>,
    },
    TooManyStates {
        limit: usize,
    },
    /// TEMP or attached databases, in a run with faults or several connections.
    SideDatabases,
    /// The reference, whose database is sound, reported damage.
    ReferenceFailed {
        step: Option<usize>,
    },
    /// The reference let a write break a foreign key.
    MissedOrphan {
        step: Option<usize>,
    },
    /// The reference refused a statement that is sound.
    WrongRefusal {
        step: Option<usize>,
    },
    /// A table can't be read, as a generated column is computed from itself.
    ColumnLoop,
    /// The reference can't read a table either, as when a column that was added fails on an old row.
    Unreadable(SqlError),
    /// The target doesn't have the mode that the case asks for.
    JournalMode(JournalMode),
    /// The case has several processes, and the target can't.
    OneProcess,
    /// SQLite's error, as it compared the database before and after a migration.
    Unreviewed(String),
}
