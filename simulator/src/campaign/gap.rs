//! What was asked for and not tested, which makes a verdict INCOMPLETE.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Ending, Tally};
use crate::attempts::Attempts;
use crate::case::application::MIGRATION;
use crate::verdict::has_too_many_inconclusive;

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
