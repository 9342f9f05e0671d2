//! Switches change capture, and uses the logs that it writes.

use super::choices::Choices;
use super::generator::Generator;
use super::guess::Traffic;
use super::profile::Profile;
use crate::case::{ConnectionId, Step};
use crate::feature::Feature;
use crate::sql::{CAPTURE_PRAGMA, CaptureMode, DEFAULT_LOG, quote_name};

const LOG_NAMES: &[&str] = &[DEFAULT_LOG, DEFAULT_LOG, DEFAULT_LOG, "changes", "Odd \"log\""];

/// In some runs every connection captures all that it does, to one log that is never purged, so that
/// the database can be rebuilt from it. This picks that log.
pub(super) fn complete_log(choices: &mut Choices, profile: &Profile) -> Option<&'static str> {
    let captures = profile.capabilities.change_capture && profile.has(Feature::Capture);
    (captures && choices.percent(15)).then(|| choices.one_of(LOG_NAMES))
}

fn pragma(setting: &str) -> String {
    format!("PRAGMA {CAPTURE_PRAGMA}('{setting}')")
}

impl Generator<'_> {
    /// In a run with a complete log, switches capture on for a connection that is new.
    pub(super) fn keep_capturing(&mut self) {
        if let Some(log) = self.complete_log.filter(|_| self.me().log.is_none()) {
            let sql = self.switch_on(CaptureMode::Full, log);
            self.steps.push(Step::sql(self.conn as ConnectionId, sql));
        }
    }

    fn switch_on(&mut self, mode: CaptureMode, log: &'static str) -> String {
        self.me().log = Some(log);
        self.logs.push(log);
        if log == DEFAULT_LOG && self.choices.percent(80) {
            pragma(mode.name())
        } else {
            pragma(&format!("{},{log}", mode.name()))
        }
    }

    pub(super) fn toggle_capture(&mut self) {
        use CaptureMode::{After, Before, Full, RowidOnly};
        let mode = self.choices.weighted(&[(4, RowidOnly), (2, Before), (1, After), (3, Full)]);
        let off = if self.me().log.is_some() { 12 } else { 1 };
        let form = self.choices.weighted(&[(20, 0), (off, 1), (1, 2), (1, 3), (2, 4)]);
        let sql = match (form, self.complete_log) {
            (0..=2, Some(log)) => self.switch_on(Full, log),
            (0, None) => {
                let log = self.choices.one_of(LOG_NAMES);
                self.switch_on(mode, log)
            }
            (1, None) => {
                self.me().log = None;
                pragma("off")
            }
            (2, None) => pragma(&format!("{},t0", mode.name())),
            (3, _) => pragma("everything"),
            _ => return self.say(format!("PRAGMA {CAPTURE_PRAGMA}"), Traffic::None),
        };
        self.say(sql, Traffic::Commits);
    }

    /// Reads, indexes, purges, edits or drops a change log, which may be this connection's or another's.
    pub(super) fn use_log(&mut self) {
        let own = self.me().log.filter(|_| self.choices.percent(60));
        let log = quote_name(own.unwrap_or_else(|| self.choices.one_of(&self.logs)));
        let bound = self.choices.magnitude(60);
        let sql = match self.choices.below(if self.complete_log.is_some() { 10 } else { 20 }) {
            0..=5 => {
                return self.read(|_| {
                    format!(
                        "SELECT * FROM {log} WHERE operation_id > {bound} ORDER BY operation_id"
                    )
                });
            }
            6..=8 => {
                return self.read(|_| {
                    format!("SELECT table_name, operation_type, count(*) FROM {log} GROUP BY 1, 2")
                });
            }
            9 => format!("CREATE INDEX IF NOT EXISTS by_table ON {log}(table_name, id)"),
            10..=13 => format!("DELETE FROM {log}"),
            14..=17 => format!("DELETE FROM {log} WHERE operation_id <= {bound}"),
            18 => format!("UPDATE {log} SET operation_time = 0 WHERE operation_id = {bound}"),
            _ => format!("DROP TABLE {log}"),
        };
        self.change(false, |_| sql);
    }
}
