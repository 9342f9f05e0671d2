//! Errors, with SQLite's result codes and texts.

use std::fmt;

const UNSUPPORTED: &str = "not supported: ";

/// The result of anything that the engine does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// SQLite's primary result codes. `code as i32` is SQLite's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorCode {
    /// Bad SQL, a missing object, or an expression that failed.
    Error = 1,
    /// A rollback ended a statement that was still open.
    Abort = 4,
    /// Another connection or process holds a lock, or this connection's snapshot is too old to write.
    Busy = 5,
    /// An open statement of the same connection is in the way.
    Locked = 6,
    /// There is no memory for a large value.
    NoMemory = 7,
    /// The database can't be written.
    ReadOnly = 8,
    /// The statement was interrupted.
    Interrupt = 9,
    /// A read, write, sync or truncation failed.
    Io = 10,
    /// The file is damaged.
    Corrupt = 11,
    /// The disk, or a table's range of rowids, is full.
    Full = 13,
    /// The file can't be opened.
    CannotOpen = 14,
    /// A value or statement is over a size limit.
    TooBig = 18,
    /// A constraint failed.
    Constraint = 19,
    /// A value has the wrong type.
    Mismatch = 20,
    /// The library was called wrongly.
    Misuse = 21,
    /// A parameter or column index is out of range.
    Range = 25,
    /// The file is no database.
    NotADatabase = 26,
    /// A query that had to return a row returned none. The number is that of `SQLITE_DONE`.
    NoRows = 101,
}

impl ErrorCode {
    /// What SQLite says for this code when it has nothing more specific.
    fn standard_text(self) -> &'static str {
        match self {
            Self::Error => "SQL logic error",
            Self::Abort => "abort due to ROLLBACK",
            Self::Busy => "database is locked",
            Self::Locked => "database table is locked",
            Self::NoMemory => "out of memory",
            Self::ReadOnly => "attempt to write a readonly database",
            Self::Interrupt => "interrupted",
            Self::Io => "disk I/O error",
            Self::Corrupt => "database disk image is malformed",
            Self::Full => "database or disk is full",
            Self::CannotOpen => "unable to open database file",
            Self::TooBig => "string or blob too big",
            Self::Constraint => "constraint failed",
            Self::Mismatch => "datatype mismatch",
            Self::Misuse => "bad parameter or other API misuse",
            Self::Range => "column index out of range",
            Self::NotADatabase => "file is not a database",
            Self::NoRows => "no more rows available",
        }
    }
}

/// A failure: SQLite's code and text, and the underlying cause where one is known.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}{}", .0.message, .0.cause.as_ref().map(|cause| format!(" ({cause})")).unwrap_or_default())]
pub struct Error(Box<Details>);

/// Boxed, so that a `Result` on a hot path stays small.
#[derive(Clone, PartialEq, Eq)]
struct Details {
    code: ErrorCode,
    message: String,
    cause: Option<String>,
}

impl Error {
    /// An error with the given code and text.
    #[cold]
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self(Box::new(Details { code, message: message.into(), cause: None }))
    }

    /// The kind of failure.
    pub fn code(&self) -> ErrorCode {
        self.0.code
    }

    /// The text that SQLite gives for this failure. `Display` adds the cause to it.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub(crate) fn cause(&self) -> Option<&str> {
        self.0.cause.as_deref()
    }

    /// An error in the SQL or its evaluation.
    #[cold]
    pub(crate) fn sql(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Error, message)
    }

    /// Damage found in bytes from disk.
    #[cold]
    pub(crate) fn corrupt(cause: impl Into<String>) -> Self {
        Self::from(ErrorCode::Corrupt).with_cause(cause)
    }

    #[cold]
    pub(crate) fn lost_scratch_data() -> Self {
        Self::from(ErrorCode::Io).with_cause("a temporary file has lost data")
    }

    /// Refuses, by name, something that SQLite has and this engine lacks.
    #[cold]
    pub(crate) fn unsupported(feature: &str) -> Self {
        Self::sql(format!("{UNSUPPORTED}{feature}"))
    }

    pub(crate) fn is_unsupported(&self) -> bool {
        self.message().starts_with(UNSUPPORTED)
    }

    pub(crate) fn with_cause(mut self, cause: impl Into<String>) -> Self {
        self.0.cause = Some(cause.into());
        self
    }
}

/// This is what `unwrap` prints, and a `main` that returns the error.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Error");
        fields.field("code", &self.code()).field("message", &self.message());
        if let Some(cause) = self.cause() {
            fields.field("cause", &cause);
        }
        fields.finish()
    }
}

impl From<ErrorCode> for Error {
    #[cold]
    fn from(code: ErrorCode) -> Self {
        Self::new(code, code.standard_text())
    }
}

impl From<std::io::Error> for Error {
    #[cold]
    fn from(error: std::io::Error) -> Self {
        use std::io::ErrorKind::{QuotaExceeded, StorageFull};
        let code = match error.kind() {
            StorageFull | QuotaExceeded => ErrorCode::Full,
            _ => ErrorCode::Io,
        };
        Self::from(code).with_cause(error.to_string())
    }
}
