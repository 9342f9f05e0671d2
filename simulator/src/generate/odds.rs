//! The odds of what a connection does next.

use super::guess::Theme;
use super::timing;
use super::workload::Workload;
use crate::case::JournalMode;
use crate::feature::Feature;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Deed {
    Query,
    Write,
    Define,
    Analyze,
    Vacuum,
    Copy,
    Ballast,
    Introspect,
    Missing,
    Mistake,
    Edge,
    Begin,
    BeginReading,
    Commit,
    Rollback,
    Savepoint,
    Prepared,
    Checkpoint,
    Setting,
    Capture,
    UseLog,
    Replication,
    Hazard,
    Reconnect,
    Crash,
    Heal,
}

impl Workload<'_> {
    pub(super) fn pick_deed(&mut self, is_locked_out: bool) -> Deed {
        let (me, profile) = (&self.connections[self.conn], self.profile);
        let share = |feature, usual| profile.share(feature, usual);
        let when = |condition: bool, weight: usize| if condition { weight } else { 0 };
        // Now and then a write that is bound to be refused is tried all the same.
        let write = |weight: usize| if is_locked_out || me.is_stale { weight / 12 } else { weight };
        let (inside, is_wal) =
            (me.in_transaction(), profile.settings.journal_mode == JournalMode::Wal);
        if me.theme == Theme::Reading {
            return self.choices.weighted(&[(3, Deed::Query), (1, Deed::Commit)]);
        }
        // A crash soon after a fault meets what the recovery, or the clean-up, has left unsynced.
        let is_shaken = self.steps.iter().rev().take(3).any(|step| !step.faults.is_empty());
        // A pause matters if something changes during it.
        let interrupts = timing::paused(&self.steps).is_some();
        // Checkpoints come in bursts, so that they meet logs with nothing left to copy too.
        let last_sql = self.steps.last().and_then(|step| step.action.sql());
        let in_burst = !interrupts && last_sql.is_some_and(|sql| sql.contains("wal_checkpoint"));
        // A transaction that follows a checkpoint may start the log over in mid-course.
        let opening = if in_burst { 3 } else { 1 };
        // What a long transaction has done to the log shows in a recovery, before the next checkpoint.
        let is_exposed =
            last_sql.is_some_and(|sql| sql == "COMMIT" || sql.starts_with("RELEASE s"));
        let vacuums = match (inside || me.has_open_query(), profile.auto_vacuums) {
            (true, _) => 0,
            (false, true) => 30,
            (false, false) => share(Feature::Vacuum, 6),
        };
        let checkpoints = if in_burst { 120 } else { 35 };
        let may_linger = is_wal && !inside && profile.connections > 1;
        let ending = if me.is_writer || me.is_stale { 3 } else { 1 };
        let (migrating, undoing) = match me.theme {
            Theme::Migration => (4, 3),
            Theme::Heavy => (1, 3),
            _ => (1, 1),
        };
        // What is left of an undone schema shows when its names or its version are used again.
        let retrying =
            if self.undone_at.is_some_and(|at| self.steps.len() < at + 4) { 12 } else { 1 };
        let defining = if inside { 80 * migrating } else { 35 * retrying };
        self.choices.weighted(&[
            (120 + share(Feature::Query, 120) + 12 * profile.lookalike_percent, Deed::Query),
            (write(if interrupts { 1200 } else { 400 }), Deed::Write),
            (write(share(Feature::Define, defining)), Deed::Define),
            (write(share(Feature::Analyze, 8)), Deed::Analyze),
            (write(vacuums), Deed::Vacuum),
            (write(share(Feature::TableCopy, 10)), Deed::Copy),
            (write(when(profile.has_ballast, 150)), Deed::Ballast),
            (share(Feature::Introspect, 25), Deed::Introspect),
            (share(Feature::MissingObject, 12 * retrying), Deed::Missing),
            (share(Feature::Mistake, 6), Deed::Mistake),
            (write(share(Feature::Edge, 1)), Deed::Edge),
            (share(Feature::Transaction, if inside { 1 } else { 90 * opening }), Deed::Begin),
            (when(may_linger, share(Feature::LongReader, 25)), Deed::BeginReading),
            (when(inside, 45 * ending), Deed::Commit),
            (
                when(inside, (3 + share(Feature::Rollback, 20)) * ending * migrating.min(2)),
                Deed::Rollback,
            ),
            (
                share(Feature::Savepoint, if inside { 110 * undoing } else { 15 * opening }),
                Deed::Savepoint,
            ),
            (share(Feature::Prepared, 70) + when(me.has_open_query(), 100), Deed::Prepared),
            (
                when(is_wal, share(Feature::Checkpoint, if inside { 1 } else { checkpoints })),
                Deed::Checkpoint,
            ),
            (share(Feature::Setting, 8), Deed::Setting),
            (share(Feature::Capture, if me.is_capturing { 6 } else { 30 }), Deed::Capture),
            (when(!self.logs.is_empty(), 20), Deed::UseLog),
            (when(profile.replicates, 90), Deed::Replication),
            (write(when(profile.has_hazards(), 150)), Deed::Hazard),
            (share(Feature::Reconnect, 10), Deed::Reconnect),
            (share(Feature::Crash, if is_shaken || is_exposed { 30 } else { 5 }), Deed::Crash),
            (when(self.needs_healing, 300), Deed::Heal),
        ])
    }
}
