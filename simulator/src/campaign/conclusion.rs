//! What a summary comes to: passed, failed, or incomplete.
//!
//! It has passed only if all that the user asked to have tested was tested. Whatever wasn't is a
//! [`Gap`]. The conclusion follows from the sums alone, so merged shards get that of the whole.

use serde::Serialize;

use super::gap::Gap;
use super::{Ending, Summary};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Conclusion {
    Passed,
    Failed,
    Incomplete,
}

impl Summary {
    pub fn conclusion(&self) -> Conclusion {
        if self.tally.failed > 0 {
            Conclusion::Failed
        } else if self.gaps().is_empty() {
            Conclusion::Passed
        } else {
            Conclusion::Incomplete
        }
    }

    /// Each gap, with its file if several were replayed. A run ends at its failure, so after one
    /// there is nothing to learn from what else is missing.
    pub fn gaps(&self) -> Vec<(Option<&str>, Gap)> {
        if self.tally.failed > 0 {
            return Vec::new();
        }
        let mut of_all = Vec::from_iter(self.left_out.iter().cloned().chain(self.stop()));
        // Each file of a replay has its own.
        if self.tally.seeds > 0 && self.replayed.is_empty() {
            of_all.extend(Gap::in_runs(&self.required, &self.tally));
        }
        let has_mixed = |(name, count)| name == "runs_with_both_engines" && count > 0;
        if self.is_mixed && self.tally.seeds > 0 && !self.tally.coverage.iter().any(has_mixed) {
            of_all.push(Gap::NeverMixed);
        }
        let is_many = self.replayed.len() > 1;
        let of_files = self.replayed.iter().flat_map(|file| {
            file.left_out
                .iter()
                .map(move |gap| (is_many.then_some(file.case.as_str()), gap.clone()))
        });
        of_all.into_iter().map(|gap| (None, gap)).chain(of_files).collect()
    }

    /// A campaign's time is part of what was asked for, and so is Ctrl-C if nothing else could end
    /// it. A sweep or a replay has a fixed list to get through.
    fn stop(&self) -> Option<Gap> {
        let (ending, ran) = (self.ending, self.tally.seeds);
        let planned = match (&self.sweep, &self.plan) {
            (Some(sweep), _) => Some(sweep.runs),
            (None, Some(plan)) => plan.range.end.map(|_| plan.length()),
            (None, None) => Some(ran + self.not_replayed),
        };
        let is_short = planned.map_or(self.time_limit.is_some(), |planned| ran < planned);
        let is_gap = match ending {
            Ending::Complete | Ending::FirstFailure => false,
            Ending::TimeUp => is_short && self.sweep.is_some(),
            Ending::Interrupted => is_short,
            Ending::Error => true,
        };
        let stopped = is_gap.then_some(Gap::Stopped { ending, ran, planned });
        stopped.or((ran == 0).then_some(Gap::NothingRan))
    }
}
