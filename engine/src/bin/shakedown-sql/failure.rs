//! What can go wrong in the shell, and how it is told.

use shakedown_engine::{Error, ErrorCode};
use std::io::Write;

pub type Outcome<T = ()> = Result<T, Failure>;

/// The status of a process that a closed pipe has ended.
const CLOSED_PIPE: u8 = 128 + 13;

pub enum Failure {
    /// A statement didn't compile.
    Prepare(Error),
    /// A statement failed while it ran.
    Step(Error),
    /// The library failed in a command.
    Command(ErrorCode, String),
    /// Anything else that went wrong.
    Other(String),
    /// The shell is to end with this status. There is nothing more to tell.
    Exit(u8),
}

impl Failure {
    /// The message. `place` is empty or like ` near line 3`.
    pub fn describe(&self, place: &str) -> String {
        let numbered = |error: &Error| match error.code() {
            ErrorCode::Error => error.to_string(),
            code => format!("{error} ({})", code as i32),
        };
        match self {
            Self::Prepare(error) => format!("Parse error{place}: {}", numbered(error)),
            Self::Step(error) => format!("Runtime error{place}: {}", numbered(error)),
            Self::Command(_, message) | Self::Other(message) => format!("Error{place}: {message}"),
            Self::Exit(status) => format!("Exit with status {status}"),
        }
    }

    /// The library's code, if that is what failed.
    pub fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Prepare(error) | Self::Step(error) => Some(error.code()),
            Self::Command(code, _) => Some(*code),
            Self::Other(_) | Self::Exit(_) => None,
        }
    }

    pub fn in_context(context: &str, error: &Error) -> Self {
        Self::Command(error.code(), format!("{context}: {error}"))
    }

    pub fn cannot_open(path: &std::path::Path, cause: impl std::fmt::Display) -> Self {
        Self::Other(format!("cannot open \"{}\": {cause}", path.display()))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Command(error.code(), error.to_string())
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::Other(message)
    }
}

/// For errors in writing the output.
impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::BrokenPipe => Self::Exit(CLOSED_PIPE),
            _ => Self::Other(format!("cannot write the output: {error}")),
        }
    }
}

/// Writes a line to standard error. If that is closed, there is nobody left to tell.
pub fn warn(message: &str) {
    let _ = std::io::stderr().write_all(format!("{message}\n").as_bytes());
}
