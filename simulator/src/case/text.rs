//! Reads a user's file as text, and tells where in it something is wrong.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// Why a case could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The file could not be read.
    #[error("{}: {cause}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        cause: io::Error,
    },
    /// The file is no case.
    #[error("{}:{line}:{column}: {message}", path.display())]
    Invalid {
        /// The file.
        path: PathBuf,
        /// Counted from 1.
        line: usize,
        /// In characters, counted from 1.
        column: usize,
        /// What is wrong there.
        message: String,
    },
    /// The database that the case refers to is missing, or has changed.
    #[error("{message}")]
    NoDatabase {
        /// The case's file.
        path: PathBuf,
        /// Where the database was looked for, and what was there.
        message: String,
    },
}

/// What is wrong with a text, and at which of its bytes.
#[derive(Debug)]
pub(super) struct Flaw {
    pub offset: usize,
    pub message: String,
}

impl Flaw {
    pub fn new(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into() }
    }

    pub fn of_json(text: &str, error: &serde_json::Error) -> Self {
        if error.is_eof() {
            return Self::new(text.trim_end().len(), "the file ends in the middle of the case");
        }
        let lines_before = text.split_inclusive('\n').take(error.line().saturating_sub(1));
        let offset = lines_before.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
        let place = format!(" at line {} column {}", error.line(), error.column());
        Self::new(offset, error.to_string().trim_end_matches(&place))
    }

    pub fn located(self, path: &Path, text: &[u8]) -> LoadError {
        let before = String::from_utf8_lossy(&text[..self.offset.min(text.len())]);
        let line = 1 + before.matches('\n').count();
        let column = 1 + before.chars().rev().take_while(|&character| character != '\n').count();
        LoadError::Invalid { path: path.to_owned(), line, column, message: self.message }
    }
}

pub(super) fn is_json(path: &Path, text: &str) -> bool {
    has_extension(path, "json") || text.trim_start().starts_with('{')
}

pub(super) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension))
}

/// The file as UTF-8 with plain line ends.
pub(super) fn read_text(path: &Path) -> Result<String, LoadError> {
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.utf8_passthru(true).strip_bom(true);
    let mut bytes = Vec::new();
    fs::File::open(path)
        .and_then(|file| decoder.build(file).read_to_end(&mut bytes))
        .map_err(|cause| LoadError::Unreadable { path: path.to_owned(), cause })?;
    let text = std::str::from_utf8(&bytes).map_err(|error| error.valid_up_to());
    let text = text.and_then(|text| text.find('\0').map_or(Ok(text), Err)).map_err(|offset| {
        let message = "this is not text in UTF-8, or in UTF-16 with a byte order mark";
        Flaw::new(offset, message).located(path, &bytes)
    })?;
    Ok(text.replace(if text.contains('\n') { "\r\n" } else { "\r" }, "\n"))
}
