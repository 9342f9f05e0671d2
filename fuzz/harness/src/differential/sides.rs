//! The two databases, set up alike.

use std::ffi::c_uint;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use rusqlite::functions::FunctionFlags as SqliteFlags;
use rusqlite::{ffi, types};
use shakedown_engine::{Connection, ErrorCode, FunctionFlags, Value, ValueRef};

use crate::sandbox::{self, LENGTH_LIMIT, Rows, Sandbox};

/// A statement's rows, or the text of its error.
pub(crate) type Outcome = Result<Rows, String>;

/// The thousands of instructions that SQLite may spend on one statement.
const SQLITE_WORK_LIMIT: u32 = 500;

/// The SQL function `plain`: one value for all that any collation holds equal. Which of `1` and
/// `1.0`, or `'a'` and `'A'`, stands for a group is open, so queries pass it through this.
pub(super) fn plain(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Real(real) if real == (real as i64) as f64 => Value::Integer(real as i64),
        ValueRef::Text(text) => {
            let before_nul = text.split(|&byte| byte == 0).next().unwrap_or_default();
            Value::Text(before_nul.trim_ascii_end().to_ascii_lowercase())
        }
        other => other.into(),
    }
}

pub(crate) struct Engine {
    sandbox: Arc<Sandbox>,
    connection: Connection,
}

impl Engine {
    pub fn new() -> Self {
        let (sandbox, database) = sandbox::prepared("");
        let connection = sandbox::connect(&database);
        let function = |arguments: &[ValueRef<'_>]| Ok(plain(arguments[0]));
        connection.create_scalar_function("plain", Some(1), FunctionFlags::DETERMINISTIC, function);
        Self { sandbox, connection }
    }

    /// `None` if the statement read the clock or met a limit.
    pub fn run(&self, sql: &str) -> Option<Outcome> {
        use ErrorCode::{Full, Interrupt, TooBig};
        match sandbox::query(&self.connection, sql) {
            _ if self.sandbox.take_clock_was_read() => None,
            Err(error) if matches!(error.code(), Full | Interrupt | TooBig) => None,
            outcome => Some(outcome.map_err(|error| error.message().to_owned())),
        }
    }
}

/// A way for SQLite to go about its work that mustn't change a fixed result.
#[derive(Clone, Copy)]
pub(crate) enum PlanMode {
    Usual,
    Backwards,
    Unoptimised,
}

impl PlanMode {
    pub const OTHERS: [Self; 2] = [Self::Backwards, Self::Unoptimised];
}

pub(crate) struct Sqlite {
    connection: rusqlite::Connection,
    work_done: Arc<AtomicU32>,
}

impl Sqlite {
    pub fn new(mode: PlanMode) -> Self {
        Self::open(mode).expect("SQLite opens in memory")
    }

    fn open(mode: PlanMode) -> rusqlite::Result<Self> {
        let mut connection = rusqlite::Connection::open_in_memory()?;
        connection.create_scalar_function(
            "plain",
            1,
            SqliteFlags::SQLITE_DETERMINISTIC,
            |call| Ok(Returned(plain(from_sqlite(call.get_raw(0))))),
        )?;
        let work_done = Arc::new(AtomicU32::new(0));
        let counter = work_done.clone();
        let is_spent = move || counter.fetch_add(1, Ordering::Relaxed) >= SQLITE_WORK_LIMIT;
        connection.progress_handler(1000, Some(is_spent))?;
        // This limit holds for rows too, so it is wider than the engine's.
        let length_limit = 100 * LENGTH_LIMIT as i32;
        // SAFETY: the handle is that of an open connection.
        unsafe { ffi::sqlite3_limit(connection.handle(), ffi::SQLITE_LIMIT_LENGTH, length_limit) };
        match mode {
            PlanMode::Usual => {}
            PlanMode::Backwards => {
                connection.execute_batch("PRAGMA reverse_unordered_selects = 1")?
            }
            PlanMode::Unoptimised => {
                connection.execute_batch("PRAGMA automatic_index = 0")?;
                let operation = ffi::SQLITE_TESTCTRL_OPTIMIZATIONS;
                // SAFETY: this operation takes a connection and the mask of what to switch off.
                unsafe { ffi::sqlite3_test_control(operation, connection.handle(), c_uint::MAX) };
            }
        }
        Ok(Self { connection, work_done })
    }

    /// `None` if the statement met a limit, or calls a function that this build of SQLite lacks.
    pub fn run(&self, sql: &str) -> Option<Outcome> {
        self.work_done.store(0, Ordering::Relaxed);
        let outcome = self.query(sql).map_err(|error| match error {
            rusqlite::Error::SqlInputError { msg, .. } => msg,
            other => other.to_string(),
        });
        let excuses = ["interrupted", "string or blob too big", "no such function"];
        let is_excused = |error: &String| excuses.iter().any(|excuse| error.starts_with(excuse));
        Some(outcome).filter(|outcome| !outcome.as_ref().is_err_and(is_excused))
    }

    fn query(&self, sql: &str) -> rusqlite::Result<Rows> {
        let mut statement = self.connection.prepare(sql)?;
        let width = statement.column_count();
        let values = |row: &rusqlite::Row<'_>| {
            (0..width).map(|column| Ok(from_sqlite(row.get_ref(column)?).into())).collect()
        };
        statement.query_map([], values)?.collect()
    }
}

fn from_sqlite(value: types::ValueRef<'_>) -> ValueRef<'_> {
    match value {
        types::ValueRef::Null => ValueRef::Null,
        types::ValueRef::Integer(integer) => ValueRef::Integer(integer),
        types::ValueRef::Real(real) => ValueRef::Real(real),
        types::ValueRef::Text(text) => ValueRef::Text(text),
        types::ValueRef::Blob(blob) => ValueRef::Blob(blob),
    }
}

/// A function's result. rusqlite's own type can't hold text that isn't UTF-8.
struct Returned(Value);

impl types::ToSql for Returned {
    fn to_sql(&self, result: types::Assign<'_>) -> rusqlite::Result<()> {
        let value = match &self.0 {
            Value::Null => types::ValueRef::Null,
            Value::Integer(integer) => types::ValueRef::Integer(*integer),
            Value::Real(real) => types::ValueRef::Real(*real),
            Value::Text(text) => types::ValueRef::Text(text),
            Value::Blob(blob) => types::ValueRef::Blob(blob),
        };
        value.to_sql(result)
    }
}
