//! Turns a stream of choices into a case. It never sees a result.
//!
//! Each seed first draws a [`Profile`]: a random subset of the features, with new weights for the
//! rest, so that rare mixes get whole runs to themselves. The generator then follows a *guess* at
//! the schema and at who holds the write lock, only so that most statements succeed. A wrong guess
//! does no harm, as a statement that fails must fail on the reference too.
//!
//! The [`generator`] decides who does what, and the [`grammar`] grows each statement as a [`tree`].
//!
//! It takes no guidance from coverage: on an instrumented SQLite, mutating the inputs that reached
//! new edges got no further than plain seeds did, and the instrumentation halves the rate.

pub(crate) mod application;
mod biases;
mod capture;
mod choices;
mod commit_log;
mod counters;
mod faults;
mod focus;
mod generator;
mod grammar;
mod guess;
mod handover;
mod hazard;
mod keys;
mod oddity;
mod odds;
mod prepared;
mod processes;
mod profile;
mod replication;
mod rounds;
mod schema;
mod settings;
mod solo;
mod spelling;
mod subject;
pub(crate) mod sweep;
mod timing;
mod transaction;
mod tree;
mod upkeep;

use serde::{Deserialize, Serialize};

use crate::case::Case;
use crate::feature::Feature;
use crate::target::Capabilities;
use choices::Choices;
use profile::Profile;
pub(crate) use subject::{Inputs, Subject};

/// A case from a fuzzer's bytes ends when they do, or else here.
const MOST_STEPS_FROM_BYTES: usize = 300;

/// What a user asks of generated cases.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Recipe {
    /// How many steps each case has. Without it, each seed picks its own number.
    pub steps: Option<usize>,
    /// Settings that every case gets, each as `name=value`.
    pub pragmas: Vec<String>,
    /// Features that no case gets, so that a campaign can go on past the bugs that need them.
    #[serde(default)]
    pub without: Vec<Feature>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) subject: Option<Subject>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) inputs: Option<Inputs>,
}

pub(crate) fn generate(seed: u64, recipe: &Recipe, capabilities: &Capabilities) -> Case {
    if let Some(subject) = &recipe.subject {
        return subject.case(seed, recipe, capabilities);
    }
    draw_case(Choices::from_seed(seed), recipe, capabilities)
}

pub(crate) fn generate_from_bytes(bytes: &[u8], capabilities: &Capabilities) -> Case {
    let recipe = Recipe { steps: Some(MOST_STEPS_FROM_BYTES), ..Recipe::default() };
    draw_case(Choices::from_bytes(bytes), &recipe, capabilities)
}

fn draw_case(mut choices: Choices, recipe: &Recipe, capabilities: &Capabilities) -> Case {
    let mut profile = Profile::draw(&mut choices, recipe, capabilities);
    let count = if profile.has_rounds { 4 } else { 1 };
    profile.palettes = (0..count).map(|_| grammar::draw_palette(&mut choices, &profile)).collect();
    let steps = generator::write_steps(&mut choices, &profile);
    Case::new(profile.settings, steps)
}
