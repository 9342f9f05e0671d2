//! What a summary comes to: passed, failed, or incomplete.
//!
//! It has passed only if all that the user asked to have tested was tested. Whatever wasn't is a
//! [`Gap`]. The conclusion follows from the sums alone, so merged shards get that of the whole.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Ending, Summary, Tally};
use crate::attempts::Attempts;
use crate::case::application::MIGRATION;
use crate::verdict::has_too_many_inconclusive;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Conclusion {
    Passed,
    Failed,
    Incomplete,
}

/// Something that was asked for, and not tested.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Gap {
    NothingRan,
    NothingChecked,
    /// No run had both the engine and SQLite.
    NeverMixed,
    /// `planned` is unknown if only time was to end it.
    Stopped {
        ending: Ending,
        ran: u64,
        planned: Option<u64>,
    },
    Inconclusive {
        runs: u64,
        of: u64,
        reason: String,
    },
    NeverCommitted {
        transaction: String,
        attempts: Box<Attempts>,
    },
    /// `foreign_keys` isn't stated, and with them on the transaction only ever broke a constraint.
    OnlyWithoutKeys {
        transaction: String,
    },
    /// `foreign_keys` isn't stated, and the SQL can't run with this value of it.
    OneWayOnly {
        foreign_keys: bool,
        problem: String,
    },
    /// A script's write doesn't compile, even without faults.
    NeverCompiles {
        at: String,
        error: String,
    },
    /// A script ends inside a transaction.
    LeftOpen {
        file: String,
    },
    MissingShards {
        shards: String,
    },
}

impl Gap {
    /// What the sum of some runs shows that they didn't test.
    pub fn in_runs(required: &[String], tally: &Tally) -> Vec<Self> {
        let mut gaps = Self::in_transactions(required, &tally.transactions);
        if has_too_many_inconclusive(tally.inconclusive, tally.seeds) {
            let reason = tally.inconclusive_runs.first().map(|it| it.reason.clone());
            let (runs, of, reason) = (tally.inconclusive, tally.seeds, reason.unwrap_or_default());
            gaps.push(Self::Inconclusive { runs, of, reason });
        }
        // A fault or an odd file is a test by itself, though no statement may have got to its end.
        let met_trouble = tally.faults.values().any(|&count| count > 0)
            || tally.coverage.iter().any(|(name, count)| name == "rare_formats_read" && count > 0);
        if tally.statements == 0 && !met_trouble && gaps.is_empty() {
            gaps.push(Self::NothingChecked);
        }
        gaps
    }

    /// One for each of the named transactions that never did what it is for.
    pub fn in_transactions(required: &[String], all: &BTreeMap<String, Attempts>) -> Vec<Self> {
        let gap = |name: &String| {
            let attempts = all.get(name).cloned().unwrap_or_default();
            // A transaction may be meant to roll back, and a migration to find its work done.
            let as_meant =
                if name == MIGRATION { attempts.unchanged } else { attempts.rolled_back };
            let transaction = name.clone();
            if attempts.committed + as_meant == 0 {
                return Some(Self::NeverCommitted { transaction, attempts: attempts.into() });
            }
            let needs_keys_off = attempts.committed > 0
                && attempts.committed_with_keys == 0
                && attempts.refused_with_keys > 0;
            needs_keys_off.then_some(Self::OnlyWithoutKeys { transaction })
        };
        required.iter().filter_map(gap).collect()
    }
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
