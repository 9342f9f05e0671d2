//! Begins and ends transactions and savepoints.

use super::counters;
use super::generator::Generator;
use super::guess::{Guess, Theme, Traffic};
use crate::case::JournalMode;
use crate::feature::Feature;

impl Generator<'_> {
    pub(super) fn begin(&mut self, is_lock_free: bool) {
        let is_eager = self.choices.percent(if is_lock_free { 35 } else { 3 });
        let mode = if is_eager {
            self.choices.one_of(&[" IMMEDIATE", " IMMEDIATE", " EXCLUSIVE"])
        } else {
            ""
        };
        if !self.me().in_transaction() && (is_lock_free || !is_eager) {
            self.open_level(None);
            self.me().is_writer = is_eager;
        }
        self.say(format!("BEGIN{mode}"), Traffic::None);
        let may_defer =
            self.profile.allows(Feature::DeferForeignKeys) && self.me().in_transaction();
        if may_defer && self.choices.percent(self.profile.share(Feature::ForeignKey, 10)) {
            self.say("PRAGMA defer_foreign_keys = 1", Traffic::None);
        }
    }

    fn open_level(&mut self, savepoint: Option<usize>) {
        if !self.me().in_transaction() {
            let share = |feature, usual| self.profile.share(feature, usual);
            let theme = self.choices.weighted(&[
                (12, Theme::Mixed),
                (share(Feature::Define, 4), Theme::Migration),
                (share(Feature::Bulk, 3) + self.profile.counter_percent / 6, Theme::Heavy),
            ]);
            self.me().theme = theme;
        }
        let schema = self.me().schema.clone();
        self.me().levels.push((savepoint, schema));
    }

    fn note_undoing(&mut self) {
        if self.me().theme == Theme::Migration {
            self.undone_at = Some(self.steps.len());
        }
    }

    /// A reader that has read little so far has to go to the files later, when they have moved on.
    pub(super) fn begin_reading(&mut self) {
        self.me().levels.push((None, None));
        self.me().theme = Theme::Reading;
        self.say("BEGIN", Traffic::None);
        let reads_little = self.choices.percent(50);
        self.read(|it| {
            if reads_little { "PRAGMA user_version".to_owned() } else { it.query().to_string() }
        });
    }

    fn end_transaction(&mut self) -> Guess {
        let me = self.me();
        let (slots, is_stale) = (me.slots.clone(), me.is_stale && me.has_open_query());
        let next = Guess { slots, is_stale, log: me.log, ..Guess::default() };
        std::mem::replace(me, next)
    }

    pub(super) fn commit(&mut self) {
        if self.me().theme == Theme::Reading {
            for table in self.schema().tables.clone() {
                self.read(|_| format!("SELECT * FROM {}", table.name));
            }
            if self.profile.counter_percent > 0 {
                self.read(|_| counters::READ_ALL.to_owned());
            }
            // A crash may have hit one of those.
            if !self.me().in_transaction() {
                return;
            }
        }
        let ended = self.end_transaction();
        let sql = match ended.levels[0].0 {
            Some(outermost) if self.choices.percent(70) => format!("RELEASE s{outermost}"),
            _ => "COMMIT".to_owned(),
        };
        if !ended.is_writer {
            return self.say(sql, Traffic::None);
        }
        self.committed = ended.schema.unwrap_or_else(|| self.committed.clone());
        self.note_commit();
        self.say(sql, Traffic::Commits);
        // A commit that a deferred constraint or a reader refuses leaves its transaction open.
        let has_readers =
            self.profile.settings.journal_mode != JournalMode::Wal && self.profile.connections > 1;
        let has_deferred =
            self.committed.tables.iter().any(|table| table.definition.contains("DEFERRED"));
        if (has_readers || has_deferred) && self.choices.percent(70) {
            self.say("ROLLBACK", Traffic::None);
        }
    }

    pub(super) fn roll_back(&mut self) {
        self.note_undoing();
        let was_migrating = self.me().theme == Theme::Migration;
        let traffic =
            if self.end_transaction().is_writer { Traffic::Spills } else { Traffic::None };
        self.say("ROLLBACK", traffic);
        // Another connection's change gives the schema the version that the undone one had.
        if was_migrating && self.choices.percent(40) {
            self.conn = self.choices.below(self.connections.len());
            self.change(true, |it| it.define());
        }
    }

    pub(super) fn savepoint(&mut self, is_lock_free: bool) {
        let named = self.connections[self.conn].levels.iter().filter_map(|(name, _)| *name);
        let Some(name) = self.choices.any_of(named).filter(|_| self.choices.percent(65)) else {
            let name = self.set_savepoint();
            if is_lock_free && self.choices.percent(35) {
                self.write_in_vain(name);
            }
            return;
        };
        match self.level_of(name) {
            _ if self.choices.percent(65) => self.roll_back_to(name),
            None | Some(0) => self.commit(),
            Some(level) => {
                self.me().levels.truncate(level);
                self.say(format!("RELEASE s{name}"), Traffic::None);
            }
        }
    }

    fn set_savepoint(&mut self) -> usize {
        let name = self.choices.below(3);
        self.open_level(Some(name));
        self.say(format!("SAVEPOINT s{name}"), Traffic::None);
        name
    }

    fn level_of(&mut self, savepoint: usize) -> Option<usize> {
        self.me().levels.iter().rposition(|(name, _)| *name == Some(savepoint))
    }

    /// Drawn one by one, a savepoint would seldom have much to undo, and a commit after it.
    fn write_in_vain(&mut self, savepoint: usize) {
        for _ in 0..self.choices.between(1, 3) {
            let defines = self.choices.percent(self.profile.share(Feature::Define, 15));
            let is_heavy = self.choices.percent(50);
            self.change(defines, |it| match (defines, is_heavy) {
                (true, _) => it.define(),
                (false, true) => it.heavy_write().to_string(),
                (false, false) => it.write().to_string(),
            });
        }
        self.roll_back_to(savepoint);
        if self.me().in_transaction() && self.choices.percent(50) {
            self.change(false, |it| it.write());
            if self.me().in_transaction() {
                self.commit();
            }
        }
    }

    fn roll_back_to(&mut self, savepoint: usize) {
        // A crash may have taken it.
        let Some(level) = self.level_of(savepoint) else { return };
        self.note_undoing();
        let me = self.me();
        me.levels.truncate(level + 1);
        me.schema = me.levels[level].1.clone();
        self.say(format!("ROLLBACK TO s{savepoint}"), Traffic::Spills);
    }
}
