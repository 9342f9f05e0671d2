//! The `invariant` check: what an application promises of its own data.
//!
//! The other checks hold the target to SQLite. These hold the user's SQL to its purpose, in states
//! that are perfectly legal for a database: its [invariants](invariant) give no rows, and its
//! [migration](migration) breaks nothing. They also count what became of
//! each [attempt](attempts) at a transaction, as one that never commits has not been tested.

mod attempts;
mod breach;
mod invariant;
mod migration;
mod state;

pub(super) use attempts::count_attempts;
pub(crate) use invariant::breach_in;
pub(crate) use migration::damage_in;

use super::notes::Notes;
use super::wording;
use crate::case::application::Program;
use crate::history::{History, Inspection, Observations, Occasion, Start};
use crate::verdict::Failure;
use crate::world::Moment;

/// The earliest failure, and when it showed.
pub(super) fn check(history: &History, notes: &mut Notes) -> Option<(Moment, Failure)> {
    let program = history.settings.application.as_ref()?.program();
    let (observations, start) = (history.observations.as_ref()?, history.start()?);
    let mut checker = Checker { history, program, observations, start, notes };
    // The last look follows the harness's own commit.
    let is_the_users = |it: &&Inspection| it.step.is_some() || it.occasion == Occasion::Live;
    let mut inspections = history.inspections.iter().filter(is_the_users);
    let inspected = inspections.find_map(|it| Some((it.at, checker.inspect(it)?)));
    let failures = [checker.damage(), checker.invariants_of_readers(), inspected];
    failures.into_iter().flatten().min_by_key(|(at, _)| *at)
}

struct Checker<'a> {
    history: &'a History,
    program: &'a Program,
    observations: &'a Observations,
    start: &'a Start,
    notes: &'a mut Notes,
}

impl Checker<'_> {
    fn inspect(&mut self, inspection: &Inspection) -> Option<Failure> {
        let audit = inspection.by_sqlite.as_ref().or(inspection.by_target.as_ref())?;
        // A database that can't be read has failed the integrity check.
        let found = audit.content.as_ref().ok()?;
        let mut readings = self.observations.readings.iter();
        let reading = match inspection.step {
            Some(_) => readings.find(|it| it.at == inspection.at),
            None => self.observations.last_reading.as_ref(),
        };
        let mut failure = self.invariants_of(reading?)?;
        failure.actual.push("the database is left with these changes:".to_owned());
        failure.actual.extend(state::changes(&self.start.content, found));
        let summary = wording::after(inspection.occasion, failure.summary);
        Some(Failure { step: inspection.step, summary, ..failure })
    }
}
