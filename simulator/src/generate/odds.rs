//! The odds of what a connection does next.

use super::generator::Generator;
use super::guess::Theme;
use super::{faults, timing};
use crate::case::JournalMode;
use crate::feature::{Area, Feature};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StepKind {
    Query,
    Rounds,
    Write,
    Define,
    Analyze,
    Vacuum,
    Attach,
    Copy,
    Ballast,
    Introspect,
    Missing,
    Mistake,
    Slip,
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

impl Generator<'_> {
    pub(super) fn next_kind(&mut self, is_locked_out: bool) -> StepKind {
        if self.profile.is_solo {
            return self.next_solo_kind();
        }
        let (me, profile) = (&self.connections[self.conn], self.profile);
        let share = |feature, usual| profile.share(feature, usual);
        let when = |condition: bool, weight: usize| if condition { weight } else { 0 };
        // Now and then a write that is bound to be refused is tried all the same.
        let write = |weight: usize| if is_locked_out || me.is_stale { weight / 12 } else { weight };
        let (inside, is_wal) =
            (me.in_transaction(), profile.settings.journal_mode == JournalMode::Wal);
        if me.theme == Theme::Reading {
            return self.choices.weighted(&[(3, StepKind::Query), (1, StepKind::Commit)]);
        }
        // A crash soon after a fault meets what the recovery, or the clean-up, has left unsynced.
        let is_shaken = self.steps.iter().rev().take(3).any(faults::has_fault);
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
            (120 + share(Feature::Query, 80), StepKind::Query),
            (write(if interrupts { 1200 } else { 400 }), StepKind::Write),
            (write(share(Feature::Define, defining)), StepKind::Define),
            (write(share(Feature::Analyze, 8)), StepKind::Analyze),
            (write(vacuums), StepKind::Vacuum),
            (write(share(Feature::TableCopy, 10)), StepKind::Copy),
            (write(when(profile.has_ballast, 150)), StepKind::Ballast),
            (share(Feature::Introspect, 25), StepKind::Introspect),
            (share(Feature::MissingObject, 12 * retrying), StepKind::Missing),
            (share(Feature::Mistake, 6), StepKind::Mistake),
            (write(share(Feature::Edge, 1)), StepKind::Edge),
            (share(Feature::Transaction, if inside { 1 } else { 90 * opening }), StepKind::Begin),
            (when(may_linger, share(Feature::LongReader, 25)), StepKind::BeginReading),
            (when(inside, 45 * ending), StepKind::Commit),
            (
                when(inside, (3 + share(Feature::Rollback, 20)) * ending * migrating.min(2)),
                StepKind::Rollback,
            ),
            (
                share(Feature::Savepoint, if inside { 110 * undoing } else { 15 * opening }),
                StepKind::Savepoint,
            ),
            (share(Feature::Prepared, 70) + when(me.has_open_query(), 100), StepKind::Prepared),
            (
                when(is_wal, share(Feature::Checkpoint, if inside { 1 } else { checkpoints })),
                StepKind::Checkpoint,
            ),
            (share(Feature::Setting, 8), StepKind::Setting),
            (share(Feature::Capture, if me.log.is_some() { 6 } else { 30 }), StepKind::Capture),
            (when(!self.logs.is_empty(), if me.log.is_some() { 35 } else { 12 }), StepKind::UseLog),
            (when(profile.replicates, 300), StepKind::Replication),
            (write(when(profile.has_hazards(), 500)), StepKind::Hazard),
            (share(Feature::Reconnect, 10), StepKind::Reconnect),
            (share(Feature::Crash, if is_shaken || is_exposed { 30 } else { 5 }), StepKind::Crash),
            (when(self.needs_healing, 300), StepKind::Heal),
        ])
    }

    fn next_solo_kind(&mut self) -> StepKind {
        let (me, profile) = (&self.connections[0], self.profile);
        let share = |feature, usual| profile.share(feature, usual);
        let by_area = |area, much, little| if profile.dwells_on(area) { much } else { little };
        let (inside, at_rest) = (
            usize::from(me.in_transaction()),
            usize::from(!me.in_transaction() && !me.has_open_query()),
        );
        let (changes, room) = (by_area(Area::Queries, 1, 4), profile.step_count - self.steps.len());
        self.choices.weighted(&[
            (by_area(Area::Queries, 1000, 150), StepKind::Query),
            (at_rest * usize::from(profile.has_rounds && room > 80) * 100, StepKind::Rounds),
            (by_area(Area::Writes, 600, by_area(Area::Schema, 200, 25)), StepKind::Write),
            (share(Feature::Define, by_area(Area::Schema, 250, 20)), StepKind::Define),
            (share(Feature::Analyze, 3), StepKind::Analyze),
            (at_rest * share(Feature::Vacuum, changes), StepKind::Vacuum),
            (at_rest * share(Feature::Attach, changes), StepKind::Attach),
            (share(Feature::TableCopy, changes * changes), StepKind::Copy),
            (share(Feature::Introspect, by_area(Area::Schema, 50, 3)), StepKind::Introspect),
            (share(Feature::Mistake, by_area(Area::Schema, 20, 4)), StepKind::Mistake),
            (share(Feature::Edge, changes / 4), StepKind::Edge),
            // What else is wrong with such a statement, and which mistake is named first, is each parser's own.
            (
                share(Feature::Mistake, 20)
                    * usize::from(profile.capabilities.plans_as_reference()),
                StepKind::Slip,
            ),
            (at_rest * share(Feature::Transaction, changes * changes), StepKind::Begin),
            (inside * 120, StepKind::Commit),
            (inside * share(Feature::Rollback, 20), StepKind::Rollback),
            (share(Feature::Savepoint, changes + inside * 30), StepKind::Savepoint),
            (
                share(Feature::Prepared, 30) + usize::from(me.has_open_query()) * 300,
                StepKind::Prepared,
            ),
            (share(Feature::Setting, 10), StepKind::Setting),
            (share(Feature::Reconnect, by_area(Area::Schema, 20, 2)), StepKind::Reconnect),
        ])
    }
}
