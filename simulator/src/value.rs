//! The values, rows and errors that targets and the reference are compared by.

use std::cmp::Ordering;
use std::fmt::{self, Display};
use std::hash::{Hash, Hasher};

/// An SQL value. Equality is by type and content: `1` is not `1.0`.
#[derive(Clone, Debug)]
pub enum Value {
    /// `NULL`.
    Null,
    /// A 64-bit integer.
    Integer(i64),
    /// A floating-point number.
    Real(f64),
    /// Text, which SQL can fill with bytes that aren't UTF-8.
    Text(Vec<u8>),
    /// Bytes.
    Blob(Vec<u8>),
}

/// One row of a result.
pub type Row = Vec<Value>;

impl Value {
    /// A text value.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into().into_bytes())
    }

    pub(crate) fn as_integer(&self) -> Option<i64> {
        match self {
            Self::Integer(integer) => Some(*integer),
            _ => None,
        }
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => std::str::from_utf8(text).ok(),
            _ => None,
        }
    }

    /// The same for values that compare equal under some collation, such as `1` and `1.0`, or `'a'` and `'A '`.
    pub(crate) fn folded(&self) -> Self {
        match self {
            Self::Real(real) if (*real as i64) as f64 == *real => Self::Integer(*real as i64),
            Self::Text(text) => Self::Text(text.trim_ascii_end().to_ascii_lowercase()),
            other => other.clone(),
        }
    }

    /// What identifies the value. SQL can't tell the two zeros apart, and storage may swap them.
    ///
    /// No bytes are `None`: on some processors, `memcmp` is very slow at an empty slice's address.
    fn identity(&self) -> (u8, i64, Option<&[u8]>) {
        match self {
            Self::Null => (0, 0, None),
            Self::Integer(integer) => (1, *integer, None),
            Self::Real(real) => (2, (real + 0.0).to_bits() as i64, None),
            Self::Text(text) => (3, 0, (!text.is_empty()).then_some(text)),
            Self::Blob(blob) => (4, 0, (!blob.is_empty()).then_some(blob)),
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Value {}

/// Some total order, for comparing rows as sets. It is not SQL's.
impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        self.identity().cmp(&other.identity())
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let (kind, number, bytes) = self.identity();
        let bytes = bytes.unwrap_or_default();
        // Hashers are slow at many small writes.
        state.write_u128(u128::from(kind) << 64 | u128::from(number as u64 ^ bytes.len() as u64));
        if !bytes.is_empty() {
            state.write(bytes);
        }
    }
}

/// Writes the value as an SQL literal.
impl Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => out.write_str("NULL"),
            Self::Integer(integer) => write!(out, "{integer}"),
            Self::Real(real) if real.is_infinite() => {
                out.write_str(if *real > 0.0 { "9e999" } else { "-9e999" })
            }
            Self::Real(real) => write!(out, "{real:?}"),
            Self::Text(bytes) => match std::str::from_utf8(bytes) {
                Ok(text) if !text.contains('\0') => write!(out, "'{}'", text.replace('\'', "''")),
                _ => write!(out, "CAST(x'{}' AS TEXT)", hex(bytes)),
            },
            Self::Blob(bytes) => write!(out, "x'{}'", hex(bytes)),
        }
    }
}

/// Whether the rows differ from the others only in having integers for some whole reals.
pub(crate) fn has_integers_for_reals(rows: &[Row], others: &[Row]) -> bool {
    let whole = |value: &Value| match *value {
        Value::Real(real) if real as i64 as f64 == real => Value::Integer(real as i64),
        _ => value.clone(),
    };
    let [plain, other_plain] = [rows, others].map(|rows| {
        let mut rows: Vec<Row> = rows.iter().map(|row| row.iter().map(whole).collect()).collect();
        rows.sort_unstable();
        rows
    });
    let reals =
        |rows: &[Row]| rows.iter().flatten().filter(|it| matches!(it, Value::Real(_))).count();
    plain == other_plain && reals(rows) < reals(others)
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    let digit = |half: u8| char::from(b"0123456789abcdef"[usize::from(half)]);
    bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect()
}

/// The rows of `all` that are left when each row of `taken` takes one away. Both are sorted.
pub(crate) fn without<'a>(all: &'a [Row], taken: &[Row]) -> Vec<&'a Row> {
    let mut taken = taken.iter().peekable();
    let is_left = |row: &&Row| {
        while taken.next_if(|other| other < row).is_some() {}
        taken.next_if_eq(row).is_none()
    };
    all.iter().filter(is_left).collect()
}

/// A statement's result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Rows {
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
}

/// The kinds of error that the checks tell apart: SQLite's primary result codes, grouped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorClass {
    /// Bad SQL, a missing object or a failed expression.
    Sql,
    /// A rollback ended an open statement.
    Aborted,
    /// Another connection is in the way.
    Busy,
    /// A statement of the same connection is in the way.
    Locked,
    /// A file could not be opened, read, written or synced, or memory has run out.
    Io,
    /// The disk is full, or a table has no rowid left.
    Full,
    /// The files are damaged, or no database.
    Corrupt,
    /// A constraint failed.
    Constraint,
    /// A value has the wrong type.
    Mismatch,
    /// Any other code.
    Other,
}

impl ErrorClass {
    /// The class of one of SQLite's result codes, primary or extended.
    pub fn of_code(code: i32) -> Self {
        match code & 0xff {
            // SQLITE_SCHEMA stands for any compile error, if the schema changed again meanwhile.
            1 | 17 => Self::Sql,
            4 => Self::Aborted,
            5 | 15 => Self::Busy,
            6 => Self::Locked,
            7 | 10 | 14 => Self::Io,
            11 | 26 => Self::Corrupt,
            13 => Self::Full,
            19 => Self::Constraint,
            20 => Self::Mismatch,
            _ => Self::Other,
        }
    }
}

/// An error that a database reported.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{message} [{class:?}]")]
#[non_exhaustive]
pub struct SqlError {
    /// Its kind.
    pub class: ErrorClass,
    /// Its text.
    pub message: String,
}

impl SqlError {
    /// An error of the given class.
    pub fn new(class: ErrorClass, message: impl Into<String>) -> Self {
        Self { class, message: message.into() }
    }
}
