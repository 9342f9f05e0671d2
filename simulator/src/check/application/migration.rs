//! What an undisturbed run of a migration leaves isn't broken.

use super::Checker;
use super::breach::Breach;
use crate::allowance::Allowance;
use crate::case::application::MIGRATION;
use crate::check::violation::Gap;
use crate::coverage::Counter;
use crate::migration::{Damage, Review};
use crate::verdict::Failure;
use crate::world::Moment;

impl Checker<'_> {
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
        let guesses_keys = self.history.settings.guesses_foreign_keys;
        let failure = damage_in(review, guesses_keys, &mut |it| self.notes.allow(it))?;
        Some((end.end, Failure { step: end.step, conn: Some(end.conn), ..failure }))
    }
}

/// The damage that `allow` doesn't let go.
pub(crate) fn damage_in(
    review: &Review,
    guesses_keys: bool,
    allow: &mut dyn FnMut(Allowance) -> bool,
) -> Option<Failure> {
    let mut damage = review.damage.iter().filter(|damage| {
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
        let is_guess = allowance == Allowance::DropCascade && guesses_keys;
        !(allow(allowance) || is_guess && allow(Allowance::UnstatedCascade))
    });
    Some(Breach::Damage { first: damage.next()?, rest: damage.collect() }.into())
}
