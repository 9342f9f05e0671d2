//! What happened before a violation.

use crate::case::{FaultKind, JournalMode};
use crate::check::schedule::{Line, Schedule};
use crate::check::violation::{Detail, Shown, Violation};
use crate::content::Audit;
use crate::history::{Inspection, Occasion, Record, Sql};
use crate::promise::Check;
use crate::sql::Kind;
use crate::value::ErrorClass;
use crate::world::Moment;

pub(super) fn is_corrupt(shown: &Shown) -> bool {
    shown.error().is_some_and(|it| it.class == ErrorClass::Corrupt)
}

pub(super) struct Context<'a> {
    pub schedule: &'a Schedule<'a>,
    pub violation: &'a Violation,
}

impl Context<'_> {
    /// Up to the violation, and with the one that made it.
    pub fn inspections(&self) -> impl DoubleEndedIterator<Item = &Inspection> {
        self.schedule.history.inspections.iter().filter(|it| it.at <= self.violation.at)
    }

    /// The last inspection before the violation that `counts`.
    pub fn last(&self, counts: impl Fn(&Inspection) -> bool) -> Moment {
        self.inspections()
            .rfind(|it| it.at < self.violation.at && counts(it))
            .map_or(Moment(0), |it| it.at)
    }

    /// SQLite's own, as another engine beside it sets off none of its bugs alone.
    pub fn lines_since(
        &self,
        moment: Moment,
    ) -> impl DoubleEndedIterator<Item = &Line<'_>> + Clone {
        self.all_since(moment).filter(|line| line.target.shares_sqlite_bugs)
    }

    pub fn all_since(&self, moment: Moment) -> impl DoubleEndedIterator<Item = &Line<'_>> + Clone {
        let lines = self.schedule.lines.iter();
        lines.filter(move |it| moment < it.record.start && it.record.start < self.violation.at)
    }

    /// Since the last audit of the files, which found nothing wrong.
    pub fn recent(&self) -> impl DoubleEndedIterator<Item = &Record> + Clone {
        self.lines_since(self.last(|it| it.occasion != Occasion::Live)).map(|line| line.record)
    }

    /// The same, of every engine.
    pub fn recent_of_all(&self) -> impl Iterator<Item = &Record> {
        self.all_since(self.last(|it| it.occasion != Occasion::Live)).map(|line| line.record)
    }

    pub fn follows_power_loss(&self) -> bool {
        self.violation.details.contains(&Detail::After(Occasion::PowerLoss))
    }

    pub fn is_about_answers(&self) -> bool {
        matches!(
            self.violation.check,
            Check::Result | Check::Error | Check::Schema | Check::Durability
        )
    }

    /// The last statement, if it is a write that reports damage which no audit finds.
    pub fn write_that_feigns_damage(&self) -> Option<&Sql> {
        let mut audits = self.schedule.history.inspections.iter().flat_map(|it| &it.by_sqlite);
        let last = self.recent().next_back()?.executed().filter(|sql| sql.kind == Kind::Write);
        last.filter(|_| is_corrupt(&self.violation.actual) && audits.all(Audit::is_sound))
    }

    pub fn is_wal(&self) -> bool {
        self.schedule.history.settings.journal_mode == JournalMode::Wal
    }

    pub fn was_torn(&self) -> bool {
        self.schedule.history.faults.contains_key(&FaultKind::TornWrite)
    }
}
