//! The engine's error log: trouble that fails no statement, like a checkpoint that had to give up.

use crate::failure::{Failure, Outcome, warn};
use crate::files::{DatabaseFile, TEXT_MODE};
use log::{LevelFilter, Log, Metadata, Record};
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::OnceLock;

/// Writes to its file, or without one to standard error.
struct ErrorLog(OnceLock<File>);

static LOG: ErrorLog = ErrorLog(OnceLock::new());

impl Log for ErrorLog {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("shakedown")
    }

    fn log(&self, record: &Record<'_>) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let entry = format!("[{}] {}", record.level(), record.args());
        let append = |mut file: &File| file.write_all(format!("{entry}\n").as_bytes()).is_ok();
        if !self.0.get().is_some_and(append) {
            warn(&entry);
        }
    }

    fn flush(&self) {}
}

pub fn install(path: Option<&Path>, database: &DatabaseFile) -> Outcome {
    if let Some(path) = path {
        database.create_if_missing(path, TEXT_MODE)?;
        let file = File::options().append(true).open(path);
        let file = file.map_err(|error| Failure::cannot_open(path, error))?;
        LOG.0.get_or_init(|| file);
    }
    log::set_max_level(LevelFilter::Warn);
    log::set_logger(&LOG).map_err(|error| error.to_string().into())
}
