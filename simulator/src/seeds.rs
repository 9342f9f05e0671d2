//! Runs seeds in the caller's own process, as a `#[test]` does.

use std::fmt::{self, Debug, Display};

use crate::case::{Case, SavedCase};
use crate::coverage::Coverage;
use crate::generate::Recipe;
use crate::shrink::Budget;
use crate::simulator::Simulator;
use crate::verdict::{Failure, has_too_many_inconclusive};

/// What seeds of which none failed have done.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Passed {
    /// How many seeds ran.
    pub seeds: u64,
    /// How many of them could not be judged to the end.
    pub inconclusive: u64,
    /// How many statements were checked.
    pub statements: u64,
    /// How often each rare thing happened.
    pub coverage: Coverage,
}

impl Passed {
    /// Whether the `shakedown` program would say PASSED, and not INCOMPLETE: statements were
    /// checked, and at most 1% of the seeds were inconclusive.
    pub fn is_complete(&self) -> bool {
        self.statements > 0 && !has_too_many_inconclusive(self.inconclusive, self.seeds)
    }
}

/// A seed that failed, with its case made small.
///
/// `Display` and `Debug` both give the failure and then the case, as a SQL script where one can
/// hold it and as JSON otherwise. Saved to a file, either form loads with [`Case::load`].
#[derive(Clone)]
#[non_exhaustive]
pub struct Counterexample {
    /// The seed.
    pub seed: u64,
    /// The shrunk case.
    pub case: Case,
    /// How the shrunk case fails.
    pub failure: Failure,
    script: Option<Case>,
}

impl Simulator {
    /// Runs each seed in turn, up to the first that fails, and shrinks that one.
    ///
    /// A panic of the target is a failure like any other. An abort, or a loop that never calls the
    /// host, takes this process with it.
    pub fn run_seeds(
        &self,
        seeds: impl IntoIterator<Item = u64>,
        recipe: &Recipe,
    ) -> Result<Passed, Box<Counterexample>> {
        let mut passed = Passed::default();
        for seed in seeds {
            let (case, verdict) = self.run_seed(seed, recipe);
            if let Some(failure) = verdict.failure {
                let shrunk = self.shrink(&case, &failure, Budget::default());
                let (case, failure, script) = (shrunk.case, shrunk.failure, shrunk.script);
                return Err(Box::new(Counterexample { seed, case, failure, script }));
            }
            passed.seeds += 1;
            passed.inconclusive += u64::from(verdict.inconclusive.is_some());
            passed.statements += verdict.statements;
            passed.coverage += &verdict.coverage;
        }
        Ok(passed)
    }
}

impl Display for Counterexample {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (seed, check) = (self.seed, self.failure.check);
        let saved = |case: &Case| SavedCase {
            seed: Some(seed),
            check: Some(check),
            ..SavedCase::new(case.clone())
        };
        let script = self.script.as_ref().and_then(|script| saved(script).to_script());
        let case = script.unwrap_or_else(|| saved(&self.case).to_json());
        write!(out, "seed {seed} fails the check `{}`\n{}\n\n{case}", check.name(), self.failure)
    }
}

/// A test that returns or unwraps an error prints it in this form.
impl Debug for Counterexample {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, out)
    }
}

impl std::error::Error for Counterexample {}
