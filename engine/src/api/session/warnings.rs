//! The warnings of a connection's last statement, and its one line in the error log.

use super::Session;
use crate::Value;
use crate::api::Warning;
use crate::unsafety::Reasons;

/// The columns of `SHOW WARNINGS`.
pub(super) const COLUMNS: [&str; 3] = ["Level", "Code", "Message"];

#[derive(Default)]
pub(in crate::api) struct Warnings {
    list: Vec<Warning>,
    /// An application may run an unsafe statement millions of times, and would fill the disk.
    has_told_error_log: bool,
}

impl Warnings {
    pub(in crate::api) fn list(&self) -> &[Warning] {
        &self.list
    }

    pub(in crate::api) fn clear(&mut self) {
        self.list.clear();
    }

    pub(super) fn rows(&self) -> Vec<Vec<Value>> {
        let row = |warning: &Warning| {
            vec!["Warning".into(), i64::from(warning.code()).into(), warning.message().into()]
        };
        self.list.iter().map(row).collect()
    }
}

impl Session {
    /// Warns, if there is any reason to, of a statement that was written to the log as text.
    pub(super) fn warn_unsafe(&mut self, reasons: Reasons, text: &str) {
        if reasons.is_empty() {
            return;
        }
        let warning = Warning { reasons };
        if !std::mem::replace(&mut self.warnings.has_told_error_log, true) {
            log::warn!("{}: {warning} Statement: {}", warning.code(), on_one_line(text.trim()));
        }
        self.warnings.list.push(warning);
    }
}

/// Escapes whatever could end a line or steer a terminal, so that no text can forge an entry.
fn on_one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() || matches!(character, '\u{2028}' | '\u{2029}') {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}
