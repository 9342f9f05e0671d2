//! One bug, as it is reported.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::cores::Core;
use super::timeline::Timeline;
use crate::case::{Case, SavedCase};
use crate::promise::Check;
use crate::shrink::ingredients;
use crate::verdict::Failure;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Finding {
    /// The seed that the case came from, if one did.
    pub seed: Option<u64>,
    #[serde(flatten)]
    pub failure: Failure,
    /// The whole failure as text.
    pub message: String,
    /// Where the case is saved.
    pub case: String,
    /// Where it is saved as a SQL script, if a script can hold it.
    pub script: Option<String>,
    /// The saved case's length.
    pub steps: usize,
    /// Its length as it was found.
    pub original_steps: usize,
    /// How many seeds were shown to hit the bug. If its case was not shrunk, they only fail alike.
    pub count: u64,
    /// What the campaign had used when the bug first showed.
    #[serde(flatten)]
    pub effort: Effort,
    /// None if it was not shrunk.
    pub shrink_seconds: Option<f64>,
    /// False if the case passed when it was run again, by itself.
    pub recurs: bool,
    /// What the case needs, beyond tables, rows and queries. It means little unless the case was shrunk.
    pub ingredients: BTreeSet<String>,
    /// What its shrunk cases come down to. It is empty if none was shrunk.
    #[serde(default)]
    pub cores: BTreeSet<Core>,
    /// The seed of a more frequent finding that fails alike, and needs less or more. Nothing shows
    /// that the two are one bug, but they often are.
    #[serde(default)]
    pub resembles: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baseline>,
    /// The ways in which the bug showed.
    pub symptoms: Vec<Symptom>,
    #[serde(skip)]
    pub evidence: Evidence,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Effort {
    pub seeds_to_find: u64,
    pub cpu_seconds_to_find: f64,
}

/// Failures that read alike, but for their names and values.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Symptom {
    pub check: Check,
    pub pattern: String,
    pub count: u64,
    /// One seed that shows it.
    pub seed: Option<u64>,
    /// How many more seeds fail so, which there was no time to shrink. They may be another bug.
    #[serde(default)]
    pub unexamined: u64,
}

/// What a finding keeps in files of its own.
#[derive(Clone, Debug, Default)]
pub(crate) struct Evidence {
    pub saved: SavedCase,
    pub script: Option<Case>,
    pub timeline: Option<Timeline>,
}

impl Finding {
    /// A case as it was found.
    pub fn new(mut saved: SavedCase, failure: Failure, effort: Effort) -> Self {
        let (seed, check, steps) = (saved.seed, failure.check, saved.case.steps.len());
        saved.check = Some(check);
        Self {
            seed,
            message: failure.to_string(),
            case: String::new(),
            script: None,
            steps,
            original_steps: steps,
            count: 1,
            effort,
            shrink_seconds: None,
            recurs: true,
            ingredients: ingredients(&saved.case),
            cores: BTreeSet::new(),
            resembles: None,
            baseline: None,
            symptoms: vec![Symptom {
                check,
                pattern: failure.symptom.clone(),
                count: 1,
                seed,
                unexamined: 0,
            }],
            failure,
            evidence: Evidence { saved, script: None, timeline: None },
        }
    }

    /// What a campaign calls its files.
    pub fn file_name(&self) -> String {
        self.seed.map_or("case".to_owned(), |seed| seed.to_string())
    }

    /// Takes a smaller case for the same bug.
    pub(super) fn replace_case(&mut self, case: Case, failure: Failure) {
        self.message = failure.to_string();
        self.failure = failure;
        self.steps = case.steps.len();
        self.ingredients = ingredients(&case);
        self.evidence.saved.case = case;
    }

    pub(super) fn set_count(&mut self, count: u64) {
        self.count = count;
        self.symptoms.iter_mut().for_each(|symptom| symptom.count = count);
    }

    /// Counts another finding's seeds as this bug's.
    pub(super) fn absorb(&mut self, other: Self) {
        self.count += other.count;
        if other.effort.seeds_to_find < self.effort.seeds_to_find {
            self.effort = other.effort;
        }
        self.cores.extend(other.cores);
        for symptom in other.symptoms {
            match self.symptoms.iter_mut().find(|known| known.is_like(&symptom)) {
                Some(known) => {
                    known.count += symptom.count;
                    known.unexamined += symptom.unexamined;
                }
                None => self.symptoms.push(symptom),
            }
        }
    }
}

impl Symptom {
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.check == other.check && self.pattern == other.pattern
    }
}

/// How a finding's case fares on the library that the target was made from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Baseline {
    /// The library's name and release.
    pub target: String,
    /// Whether the case fails the same check there.
    pub inherited: bool,
    /// How it fails there, if it does at all.
    pub failure: Option<String>,
}
