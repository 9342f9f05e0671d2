//! A migration leaves the database as it was before, or as an undisturbed run of it does. And what
//! an undisturbed run leaves isn't broken.

use super::Checker;
use super::breach::Breach;
use crate::allowance::Allowance;
use crate::case::application::MIGRATION;
use crate::check::finding::Gap;
use crate::content::{Content, objects};
use crate::coverage::Counter;
use crate::history::Reading;
use crate::migration::Damage;
use crate::verdict::Failure;
use crate::world::Moment;

impl<'a> Checker<'a> {
    pub(super) fn half_done(
        &mut self,
        found: &Content,
        reading: Option<&Reading>,
    ) -> Option<Breach<'a>> {
        let (before, after) = (self.before, self.observations.migrated.as_ref()?);
        self.notes.coverage.mark(Counter::InvariantsChecked, true);
        // The content doesn't hold application_id, so it is read apart if the migration sets it.
        let has_new_id = reading.and_then(|reading| reading.has_new_application_id);
        let ends = [(before, false), (after, true)].into_iter();
        let mut ends = ends.filter(|end| has_new_id.is_none_or(|it| it == end.1)).map(|end| end.0);
        let is_whole = ends.clone().any(|end| end == found)
            || ends.any(|end| differs_in_upkeep(end, found)) && self.notes.allow(Allowance::Upkeep);
        (!is_whole).then_some(Breach::HalfDone { before, after, has_new_id })
    }

    /// It shows once the migration has run to its end.
    pub(super) fn damage(&mut self) -> Option<(Moment, Failure)> {
        let length = self.program.transaction(MIGRATION)?.statements.len();
        let attempts = self.observations.attempts.iter().filter(|it| it.transaction == MIGRATION);
        let ends = attempts.filter_map(|it| it.records.get(length - 1));
        let end = ends.map(|&index| &self.history.records[index]).find(|it| it.rows().is_some())?;
        let review = match self.observations.review.as_ref()? {
            Ok(review) => review,
            Err(problem) => {
                self.notes.gap.get_or_insert_with(|| Gap::Unreviewed(problem.clone()));
                return None;
            }
        };
        self.notes.coverage.mark(Counter::InvariantsChecked, true);
        let mut damage = review.damage.iter().filter(|it| !self.allows(it));
        let breach = Breach::Damage { first: damage.next()?, rest: damage.collect() };
        Some((end.end, Failure { step: end.step, conn: Some(end.conn), ..breach.into() }))
    }

    fn allows(&mut self, damage: &Damage) -> bool {
        let allowance = match damage {
            Damage::Cascade { .. } => Allowance::DropCascade,
            Damage::Orphans { .. } => Allowance::Orphans,
            Damage::LacksFunction { .. } => Allowance::OwnFunction,
            Damage::Unresolved { .. }
            | Damage::NameBecameString { .. }
            | Damage::NeverFires { .. }
            | Damage::MissingParent { .. }
            | Damage::MismatchedKey { .. } => Allowance::DanglingNames,
        };
        let is_guess =
            allowance == Allowance::DropCascade && self.history.settings.guesses_foreign_keys;
        self.notes.allow(allowance) || is_guess && self.notes.allow(Allowance::UnstatedCascade)
    }
}

/// Whether the two are equal but for the tables of statistics, and the schema's version.
fn differs_in_upkeep(one: &Content, other: &Content) -> bool {
    fn own_objects(content: &Content) -> impl Iterator<Item = (&str, &str, &str)> {
        let own = objects(&content.schema).filter(|it| !it.name.starts_with("sqlite_stat"));
        own.map(|it| (it.kind, it.name, it.sql))
    }
    one.header.get(1..) == other.header.get(1..)
        && own_objects(one).eq(own_objects(other))
        && one.tables == other.tables
}
