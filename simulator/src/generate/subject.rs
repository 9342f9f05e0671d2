//! The user's own files, as a source of cases.

use serde::{Deserialize, Serialize};

use super::application::{Workload, most_restarts};
use super::sweep::Sweep;
use super::{Recipe, generate};
use crate::case::application::{Application, Snapshot};
use crate::case::{Action, Case, JournalMode, Step};
use crate::feature::Feature;
use crate::target::Capabilities;

/// What a recipe's cases are about, if not the generator's own tables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Subject {
    Workload(Workload),
    /// The generator's own SQL, in the user's database and its journal mode.
    Database(Application, JournalMode),
    /// A seed is a case's number.
    Sweep(Sweep),
}

/// How a summary remembers a subject, without its data.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Inputs {
    /// The words of the command line that named the files.
    pub words: Vec<String>,
    pub digest: String,
}

impl Subject {
    pub(super) fn case(&self, seed: u64, recipe: &Recipe, capabilities: &Capabilities) -> Case {
        match self {
            Self::Workload(workload) => workload.case(seed, recipe.steps, capabilities),
            Self::Sweep(sweep) => sweep.case(seed),
            Self::Database(application, mode) => {
                let capabilities =
                    Capabilities { journal_modes: vec![*mode], ..capabilities.clone() };
                // The file has its encoding, and all that is made must be in it.
                let without =
                    [&recipe.without[..], &[Feature::Utf16, Feature::Temp, Feature::Attach]]
                        .concat();
                let mut case = generate(
                    seed,
                    &Recipe { subject: None, without, ..recipe.clone() },
                    &capabilities,
                );
                let page_size = application.snapshot().and_then(Snapshot::page_size);
                case.settings.page_size = page_size.unwrap_or(case.settings.page_size);
                case.settings.application = Some(application.clone());
                let mut indexes = (0..case.steps.len()).filter(|&it| restarts(&case.steps[it]));
                let end = indexes.nth(most_restarts(application));
                case.steps.truncate(end.unwrap_or(usize::MAX));
                case
            }
        }
    }
}

fn restarts(step: &Step) -> bool {
    matches!(step.action, Action::Reopen | Action::ProcessKill | Action::PowerLoss { .. })
        || step.faults.iter().any(|fault| fault.kind.is_crash())
}
