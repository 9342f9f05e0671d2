//! What a parent and its worker say to each other: one line of JSON, answered by one.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::Limits;
use crate::campaign::{Plan, Source, Tally, TargetSpec};
use crate::case::application::{MIGRATION, Statement};
use crate::case::{Case, Settings, Step};
use crate::generate::Recipe;
use crate::migrator::Trial;
use crate::verdict::{Failure, Verdict};

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub limits: Limits,
    pub order: Order,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Order {
    /// Sets the target up, and gives its name.
    Load(TargetSpec),
    /// Gives a [`WireCase`].
    Generate { seed: u64, recipe: Recipe },
    /// Runs the plan's seeds at these positions, and gives a [`Batch`].
    Seeds { plan: Plan, positions: std::ops::Range<u64> },
    /// Gives a verdict.
    Run { case: WireCase, twice: bool },
    /// Gives what the question asks for.
    Question(Box<Question>),
    /// Makes the first few of a migration's trials, and gives what was [`Tried`].
    Trials { case: WireCase, trials: Vec<Trial>, fail_fast: bool },
    /// Gives a timeline.
    Trace { case: WireCase, failure: Failure },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Reply<T> {
    /// Or why the request makes no sense.
    pub answer: Result<T, String>,
    /// The worker has grown, and should make way for a new one.
    pub is_worn: bool,
}

/// The sum of consecutive seeds. A batch ends at its first failure, so it may be fewer than were asked for.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Batch {
    pub tally: Tally,
    pub failure: Option<FailedSeed>,
}

/// The sum of consecutive trials, and each failure with its place among them.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Tried {
    pub tally: Tally,
    pub failures: Vec<(usize, Failure)>,
}

impl Tried {
    pub(super) fn add(&mut self, verdict: Verdict) {
        let place = self.tally.seeds as usize;
        self.tally += Tally::of(Source::Case(MIGRATION.to_owned()), &verdict);
        self.failures.extend(verdict.failure.map(|failure| (place, failure)));
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FailedSeed {
    pub seed: u64,
    pub steps: usize,
    pub failure: Failure,
}

#[derive(Serialize, Deserialize)]
pub(super) struct WireCase(Settings, Vec<Step>);

impl From<&Case> for WireCase {
    fn from(case: &Case) -> Self {
        Self(case.settings.clone(), case.steps.clone())
    }
}

impl From<WireCase> for Case {
    fn from(WireCase(settings, steps): WireCase) -> Self {
        Self::new(settings, steps)
    }
}

pub(super) fn send(mut channel: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    channel.write_all(&line)
}

#[derive(Serialize, Deserialize)]
pub(super) enum Question {
    JournalModes,
    Rehearse(Settings, Vec<Statement>),
    HasForeignKeys(Settings),
    Slips(Settings),
    Review(WireCase),
    Survey(WireCase),
    Applied(Settings),
    Cost(WireCase),
    Plan(WireCase, usize),
}
