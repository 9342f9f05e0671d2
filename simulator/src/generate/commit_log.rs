//! Switches change capture in the target's own dialect, and reads its log.

use super::generator::Generator;
use super::guess::Traffic;
use crate::sql::CommitLog;

impl Generator<'_> {
    pub(super) fn use_commit_log(&mut self, log: &CommitLog) {
        let is_capturing = self.me().log.is_some();
        // Whether a transaction that stops capturing half-way gets its commit record is left open.
        let mode = if is_capturing && !self.me().in_transaction() && self.choices.percent(30) {
            "off"
        } else if !is_capturing && self.me().in_transaction() {
            // A rollback would take the log away, and nothing says what capture does without it.
            return self.read(|it| it.query());
        } else if is_capturing && self.choices.percent(70) {
            return self.read(|_| log.digest.to_owned());
        } else {
            self.choices.one_of(log.modes)
        };
        self.me().log = (mode != "off").then_some(log.table);
        self.say(format!("PRAGMA {}('{mode}')", log.pragma), Traffic::Commits);
    }
}
