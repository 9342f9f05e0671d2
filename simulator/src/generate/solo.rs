//! Runs of one connection and no faults, which spend all their time on SQL.
//!
//! A wrong answer needs a rare statement, and rows on which it shows. So these runs have tables of
//! a few rows, a few values, and many statements.

use super::generator::Generator;
use super::grammar::Grammar;
use super::guess::{SLOTS, Traffic};
use super::schema::Home;
use super::spelling::misspell;
use crate::case::{Action, Slot, Step};
use crate::feature::{Area, Feature};
use crate::sql::statement_count;

impl Generator<'_> {
    /// Makes tables and indexes, fills them, and adds views, triggers and statistics.
    pub(super) fn set_up_solo(&mut self) {
        self.is_cold = false;
        if self.profile.has(Feature::Attach) {
            self.attach();
        }
        let writes = usize::from(!self.profile.dwells_on(Area::Queries));
        let tables = self.choices.weighted(&[(2 + 3 * writes, 1), (5, 2), (4, 3), (1, 4)]);
        self.define_some(tables, |it| it.create_table());
        if self.committed.tables.is_empty() {
            return;
        }
        let indexes =
            self.choices.below(self.profile.share(Feature::Index, tables + 1 + writes).min(7) + 1);
        self.define_some(indexes, |it| it.create_index());
        for table in self.committed.tables.clone() {
            if self.choices.percent(95) {
                self.change(false, |it| it.fill(&table));
            }
        }
        let most = 2 + usize::from(self.profile.dwells_on(Area::Schema));
        let views = self.choices.below(self.profile.share(Feature::View, most).min(3) + 1);
        self.define_some(views, |it| it.create_view());
        let triggers =
            self.choices.below(self.profile.share(Feature::Trigger, 2 * writes).min(3) + 1);
        let triggers = triggers.min(if self.profile.may_recurse() { 1 } else { 3 });
        self.define_some(triggers, |it| it.create_trigger());
        if self.choices.percent(self.profile.share(Feature::Analyze, 60)) {
            self.gather_statistics();
        }
    }

    fn define_some(&mut self, count: usize, define: fn(&mut Grammar) -> String) {
        for _ in 0..count {
            if self.choices.begin_turn() {
                self.change(true, define);
            }
        }
    }

    pub(super) fn gather_statistics(&mut self) {
        if !self.profile.is_solo
            || !self.profile.allows(Feature::Statistics)
            || self.choices.percent(35)
        {
            return self.change(true, |it| it.analyze());
        }
        // It makes the table if that is missing, and loads what it holds.
        let load = "ANALYZE main.sqlite_schema";
        self.change(true, |_| load);
        self.change(true, |it| it.statistics());
        self.change(true, |_| load);
    }

    /// Attaches a new database, or a copy of the main one. One that is attached is let go first.
    pub(super) fn attach(&mut self) {
        if self.committed.has_attached {
            self.say("DETACH aux", Traffic::None);
            self.committed.remove_home(Home::Attached);
        }
        let file = format!("aux{}.db", self.steps.len());
        let is_copy = !self.committed.tables.is_empty() && self.profile.allows(Feature::Vacuum);
        if is_copy && self.choices.percent(60) {
            return self.read_copy(&file);
        }
        let file = self.choices.one_of(&[&file, ":memory:", ""]);
        self.say(format!("ATTACH '{file}' AS aux"), Traffic::None);
        self.committed.has_attached = true;
    }

    fn read_copy(&mut self, file: &str) {
        self.say(format!("VACUUM INTO '{file}'"), Traffic::None);
        self.say(format!("ATTACH DATABASE '{file}' AS copy"), Traffic::None);
        for table in self.committed.tables.clone().iter().filter(|it| it.home == Home::Main) {
            self.say(format!("SELECT * FROM copy.{}", table.name), Traffic::None);
        }
        self.say("PRAGMA copy.integrity_check", Traffic::None);
        self.say("DETACH DATABASE copy", Traffic::None);
    }

    /// Looks at what a change has left, before the next one covers it up. That also settles the
    /// order in which it met its rows, so that later statements can be judged.
    pub(super) fn look_at_change(&mut self) {
        if !self.profile.is_solo {
            return;
        }
        let is_at_rest = !self.me().in_transaction() && !self.me().has_open_query();
        if is_at_rest {
            self.steps.push(Step::new(0, Action::Audit));
        }
        let unseen = self.schema().tables.iter().filter(|it| it.home != Home::Main || !is_at_rest);
        let unseen = Vec::from_iter(unseen.map(|it| it.name));
        if let Some(table) = self.choices.any_of(unseen).filter(|_| self.choices.percent(50)) {
            self.say(format!("SELECT * FROM {table}"), Traffic::None);
        }
    }

    /// Whether the next statement is to be compared with its rewritten forms.
    pub(super) fn cross_checks(&mut self, percent: usize) -> bool {
        self.choices.percent(self.profile.share(Feature::CrossCheck, percent))
    }

    pub(super) fn mark_cross_check(&mut self, is_checked: bool) {
        self.steps.last_mut().into_iter().for_each(|step| step.cross_check = is_checked);
    }

    /// Compiles a statement that has a slip in it. It is never run, as it might never end.
    pub(super) fn try_slip(&mut self) {
        let known = (self.committed.clone(), self.me().schema.clone());
        let (sql, _) = self.compose(true, |it| match it.choices.below(3) {
            0 => it.query().to_string(),
            1 => it.write().to_string(),
            _ => it.define(),
        });
        (self.committed, self.me().schema) = known;
        let sql = misspell(self.choices, &sql);
        if statement_count(&sql) == 1 {
            self.emit(Action::Prepare { slot: SLOTS as Slot, sql }, Traffic::None);
        }
    }

    /// Pragmas that change what statements do or how they are planned.
    pub(super) fn solo_setting(&mut self) {
        let allowed = |feature, weight| if self.profile.allows(feature) { weight } else { 0 };
        let names = [
            (4, "foreign_keys"),
            (allowed(Feature::Tuning, 3), "reverse_unordered_selects"),
            (allowed(Feature::Tuning, 2), "automatic_index"),
            (allowed(Feature::Tuning, 2), "legacy_alter_table"),
            (self.profile.share(Feature::CaseSensitiveLike, 6), "case_sensitive_like"),
            (self.profile.share(Feature::RecursiveTriggers, 4), "recursive_triggers"),
        ];
        let (name, switch) = (self.choices.weighted(&names), u8::from(self.choices.percent(65)));
        self.say(format!("PRAGMA {name} = {switch}"), Traffic::None);
    }
}
