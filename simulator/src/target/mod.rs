//! What is under test.
//!
//! A target reaches files, locks, time and randomness only through the [`Host`] that it is given.
//! Its code is ordinary blocking code: during any call to the host, other connections may run.

mod engine;
mod engine_io;
mod engine_replication;
mod mixed;
mod replication;
mod sqlite;
#[cfg(feature = "turso")]
mod turso;

use std::rc::Rc;

pub use engine::Engine;
pub use mixed::Mixed;
#[doc(hidden)]
pub use replication::{LogEntry, LogPosition, LoggedStatement, Replica, Source};
pub use sqlite::{LibraryError, Sqlite};
pub(crate) use sqlite::{OPTIMISATIONS, SqliteConnection, take_turn};
#[cfg(feature = "turso")]
pub use turso::Turso;

use crate::case::{JournalMode, ProcessId};
use crate::feature::Feature;
#[doc(hidden)]
pub use crate::sql::{CommitLog, Dialect};
use crate::value::{ErrorClass, Row, Rows, SqlError, Value};
use crate::world::Host;

/// An engine that speaks SQLite's SQL and file format.
pub trait Target {
    /// Its name and version, for reports.
    fn name(&self) -> String;

    /// What it supports. The generator and the checks know nothing else about it.
    fn capabilities(&self) -> Capabilities;

    /// Opens, or creates, the database at `path` on `host`.
    ///
    /// Each simulated process opens its own. It is dropped after its last connection, and opened
    /// again when one is needed.
    fn open(&self, host: Host, path: &str) -> Result<Box<dyn Database>, SqlError>;

    /// The target that runs in this process, if it is made of several.
    #[doc(hidden)]
    fn part(&self, _process: ProcessId) -> Option<Rc<dyn Target>> {
        None
    }
}

/// An open database. Dropping it closes it.
pub trait Database {
    /// Opens one more connection.
    fn connect(&self) -> Result<Box<dyn Connection>, SqlError>;

    /// Opens a reader of its replication log. Only a target with [`Capabilities::replication`] is asked to.
    #[doc(hidden)]
    fn source(&self) -> Result<Box<dyn Source>, SqlError> {
        Err(replication::unsupported())
    }

    /// Opens it as a replica. Only a target with [`Capabilities::replication`] is asked to.
    #[doc(hidden)]
    fn replica(&self) -> Result<Box<dyn Replica>, SqlError> {
        Err(replication::unsupported())
    }
}

/// A connection. Dropping it closes it, and rolls back its transaction.
pub trait Connection {
    /// Compiles one statement.
    fn prepare(&self, sql: &str) -> Result<Box<dyn Statement + '_>, SqlError>;

    /// Whether no explicit transaction is open.
    fn is_autocommit(&self) -> bool;

    /// How many rows the last INSERT, UPDATE or DELETE changed.
    fn changes(&self) -> u64;

    /// The rowid that the last INSERT made.
    fn last_insert_rowid(&self) -> i64;

    /// Whether the connection's view of the database is fixed now, as `sqlite3_txn_state` tells.
    ///
    /// With `None`, a transaction is taken to fix its view at its first statement that compiles.
    fn holds_snapshot(&self) -> Option<bool> {
        None
    }

    /// Switches the planner's optimisations off or on again, for the statements that are compiled
    /// from now on. A [cross-check](crate::case::Step::cross_check) compares the two ways.
    fn set_optimising(&self, _is_on: bool) {}

    /// From now on, `random()` and `randomblob()` follow from the wall clock alone, as the reference's do.
    #[doc(hidden)]
    fn repeat_chance(&self) {}

    /// The end of a source's replication log, or the place that a replica has reached, as of the
    /// connection's snapshot. A database that is neither has none.
    #[doc(hidden)]
    fn log_position(&self) -> Result<Option<LogPosition>, SqlError> {
        Ok(None)
    }

    /// Adds a deterministic SQL function of one argument.
    /// Only a target with [`Capabilities::registered_functions`] is asked to.
    fn register_function(&self, name: &str, _function: Function) -> Result<(), SqlError> {
        Err(SqlError::new(
            ErrorClass::Other,
            format!("the target can't register the function {name}"),
        ))
    }

    /// Adds a collation, which gets U+FFFD for bytes that aren't UTF-8. Only a target that also offers
    /// [`Feature::RegisteredCollation`] is asked to.
    fn register_collation(&self, name: &str, _compare: Collation) -> Result<(), SqlError> {
        Err(SqlError::new(
            ErrorClass::Other,
            format!("the target can't register the collation {name}"),
        ))
    }

    /// Adds a function, but without declaring it deterministic.
    /// Only a target that also has [`Capabilities::replication`] is asked to.
    #[doc(hidden)]
    fn register_undeclared_function(&self, name: &str, _: Function) -> Result<(), SqlError> {
        Err(SqlError::new(ErrorClass::Other, format!("the target can't register {name}")))
    }
}

/// The body of an SQL function of one argument.
pub type Function = fn(&Value) -> Value;

/// The order of a collation.
pub type Collation = fn(&str, &str) -> std::cmp::Ordering;

/// A compiled statement.
pub trait Statement {
    /// Makes the statement start over at its next step, with these values for its parameters.
    /// Missing values are NULL, and extra ones are ignored.
    fn restart(&mut self, params: &[Value]) -> Result<(), SqlError>;

    /// Runs to the next row, or to the end. After a busy error, a target that offers
    /// [`Feature::Retry`] may be asked for another step, to try again.
    fn step(&mut self) -> Result<Option<Row>, SqlError>;

    /// The names of the result's columns, as of the last step.
    fn column_names(&self) -> Vec<String>;
}

/// What a target supports and promises.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// The SQLite release whose SQL it understands, as `SQLITE_VERSION_NUMBER` gives it.
    pub sql_version: u32,
    /// The journal modes to generate.
    pub journal_modes: Vec<JournalMode>,
    /// The features that it refuses or ignores, which are then never generated.
    pub lacks: Vec<Feature>,
    /// Those of the [optional features](Feature::OPTIONAL) that it has.
    pub offers: Vec<Feature>,
    /// It has the change capture pragma.
    pub change_capture: bool,
    /// Its private tables, and its own kind of change capture.
    #[doc(hidden)]
    pub dialect: Dialect,
    /// It has the `binlog` pragmas and `SHOW WARNINGS`, and its databases can be sources and replicas.
    #[doc(hidden)]
    pub replication: bool,
    /// Its connections can register functions.
    pub registered_functions: bool,
    /// Its error texts and column names are those of the bundled SQLite, to the letter.
    pub exact_texts: bool,
    /// Its `sqlite_schema` has the SQL of each object as it was written, and its `sqlite_sequence`
    /// has SQLite's rows for sequences that are still at 0. If not, neither is compared.
    pub exact_schema: bool,
    /// It never compiles a statement against a schema that another connection has since changed.
    pub fresh_schema: bool,
    /// It is a build of SQLite, so the [allowances](crate::Allowance) for the known bugs of its
    /// release apply. Any other target is held to SQLite's documentation there.
    pub shares_sqlite_bugs: bool,
    /// Its connections exclude each other by the host's file locks alone. A busy error then needs
    /// a lock that the host has refused, or a snapshot that is out of date.
    pub locks_through_host: bool,
    /// Several of its [`Database`]s can have one file open, and share nothing but the host's files,
    /// locks and mappings. Each is then a process, which may be killed while the others go on.
    pub several_processes: bool,
    /// Once the last connection has closed after a write, the database file holds everything by itself.
    pub empties_log_at_close: bool,
    /// It takes no commit once its files have been moved, or if a file's reserved bytes are in use.
    #[doc(hidden)]
    pub guards_files: bool,
    /// It keeps its promises under the `lossy_sync` fault, in a run with one process.
    pub survives_lossy_sync: bool,
    /// It asks the host whether overwrites are powersafe, and copes if they aren't.
    pub survives_sector_damage: bool,
    /// Those of the targets that it is made of, which take turns by the number of the process.
    pub(crate) parts: Vec<Capabilities>,
}

impl Capabilities {
    pub(crate) fn registers_collations(&self) -> bool {
        self.registered_functions && self.offers.contains(&Feature::RegisteredCollation)
    }

    pub(crate) fn is_mixed(&self) -> bool {
        !self.parts.is_empty()
    }

    /// Those of its parts, or else its own.
    pub(crate) fn of_parts(&self) -> &[Self] {
        if self.is_mixed() { &self.parts } else { std::slice::from_ref(self) }
    }

    /// The place among those of the one that runs in this process.
    pub(crate) fn part_of(&self, process: ProcessId) -> usize {
        usize::from(process) % self.of_parts().len()
    }

    /// Whether it has the SQL of the reference's own release. Others differ in what no document
    /// fixes, such as how many digits a real is printed with.
    pub(crate) fn is_current(&self) -> bool {
        self.sql_version / 1000 == rusqlite::version_number().unsigned_abs() / 1000
    }

    /// Whether it is a build of that release, and so makes its choices where SQL leaves any.
    pub(crate) fn plans_as_reference(&self) -> bool {
        self.shares_sqlite_bugs && self.is_current()
    }
}

impl Default for Capabilities {
    /// The least that a target must do: SQLite 3.35's SQL over a WAL.
    fn default() -> Self {
        Self {
            sql_version: 3_035_000,
            journal_modes: vec![JournalMode::Wal],
            lacks: Vec::new(),
            offers: Vec::new(),
            change_capture: false,
            dialect: Dialect::default(),
            replication: false,
            registered_functions: false,
            exact_texts: false,
            exact_schema: true,
            fresh_schema: false,
            shares_sqlite_bugs: false,
            locks_through_host: false,
            several_processes: false,
            empties_log_at_close: false,
            guards_files: false,
            survives_lossy_sync: false,
            survives_sector_damage: false,
            parts: Vec::new(),
        }
    }
}

/// Runs a compiled statement from its start to its end.
pub(crate) fn drain(statement: &mut dyn Statement, params: &[Value]) -> Result<Rows, SqlError> {
    statement.restart(params)?;
    read_on(statement)
}

/// Runs it from where it is to its end.
pub(crate) fn read_on(statement: &mut dyn Statement) -> Result<Rows, SqlError> {
    let rows = remaining_rows(statement)?;
    Ok(Rows { columns: statement.column_names(), rows })
}

fn remaining_rows(statement: &mut dyn Statement) -> Result<Vec<Row>, SqlError> {
    std::iter::from_fn(|| statement.step().transpose()).collect()
}

/// Compiles and runs a statement that has no parameters.
pub(crate) fn query(connection: &dyn Connection, sql: &str) -> Result<Rows, SqlError> {
    drain(connection.prepare(sql)?.as_mut(), &[])
}

/// Likewise, for a caller that has no use for the columns' names.
pub(crate) fn rows_of(connection: &dyn Connection, sql: &str) -> Result<Vec<Row>, SqlError> {
    let mut statement = connection.prepare(sql)?;
    statement.restart(&[])?;
    remaining_rows(statement.as_mut())
}
