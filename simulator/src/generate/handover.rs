//! Lets real SQLite begin the run, so that the target goes on in files that it didn't make.
//!
//! An engine that only ever reads its own files agrees with itself. SQLite lays pages out in other
//! ways, and when it is killed it leaves a log or a hot journal that the target must recover.

use super::choices::Choices;
use super::generator::{Generator, values};
use super::guess::Traffic;
use super::profile::Profile;
use crate::case::{Action, JournalMode, Pace, Step, Timing};
use crate::feature::Feature;

/// One run in this many, of a target that can have them.
const RARITY: usize = 10;

pub(super) fn draw(choices: &mut Choices, profile: &Profile) -> bool {
    let needs = [Feature::Handover, Feature::Crash, Feature::Transaction];
    !profile.is_solo
        && needs.into_iter().all(|feature| profile.allows(feature))
        && choices.below(RARITY) == RARITY - 1
}

impl Generator<'_> {
    /// Gives SQLite some writes after the set-up, and kills it: at rest, in a transaction, or in a commit.
    pub(super) fn hand_over(&mut self) {
        for _ in 0..self.choices.between(1, 6) {
            self.write_for_sqlite();
        }
        // The guess keeps its rows, as the commit may get through.
        if self.choices.percent(80) {
            self.say("BEGIN", Traffic::None);
            for _ in 0..self.choices.between(1, 3) {
                self.write_for_sqlite();
            }
        }
        // SQLite's own faults and races are for its own campaigns.
        for step in &mut self.steps {
            (step.faults, step.timing) = (Vec::new(), None);
        }
        if self.profile.allows(Feature::Overlap) && self.choices.percent(60) {
            let timing = Timing::new(4 + self.choices.below(40) as u32, Pace::Steady, 0);
            self.steps.push(Step { timing: Some(timing), ..Step::sql(0, "COMMIT") });
        }
        use JournalMode::{Delete, Persist, Truncate, Wal};
        let journal_mode = self.choices.one_of(&[Wal, Delete, Truncate, Persist]);
        self.steps.push(Step::new(0, Action::Handover { journal_mode }));
        self.restart();
    }

    fn write_for_sqlite(&mut self) {
        let is_heavy = self.choices.percent(60);
        let (sql, params) = self.compose(false, |it| {
            if is_heavy { it.heavy_write() } else { it.write_without_returning() }
        });
        self.steps.push(Step::new(0, Action::Sql { sql, params: values(&params) }));
    }
}
