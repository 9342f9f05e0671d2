//! One target, and the flow from a seed to a verdict.

use std::rc::Rc;

use crate::allowance::{Allowance, Policy};
use crate::case::application::Statement;
use crate::case::{Case, Settings};
use crate::check::check;
use crate::generate::{Recipe, generate, generate_from_bytes};
use crate::history::History;
use crate::migrator::Migrator;
use crate::promise::Check;
use crate::run::{Detail, rehearse, run};
use crate::target::{Capabilities, Target, take_turn};
use crate::verdict::{Failure, Verdict};

/// One seed in this many is run twice, to check that it is deterministic.
const REPEATED_SEEDS: u64 = 32;

/// Generates, runs and checks cases for one target.
#[derive(Clone)]
pub struct Simulator {
    target: Rc<dyn Target>,
    capabilities: Capabilities,
    policy: Policy,
    migrator: Migrator,
}

impl Simulator {
    /// A simulator for `target`.
    pub fn new(target: impl Target + 'static) -> Self {
        let (capabilities, policy) = (target.capabilities(), Policy::default());
        let target: Rc<dyn Target> = Rc::new(target);
        Self { migrator: Migrator::new(target.clone()), target, capabilities, policy }
    }

    /// Accepts the finding that an allowance names, on a target that it applies to.
    #[must_use]
    pub fn allow(mut self, allowance: Allowance) -> Self {
        self.policy.0.insert(allowance, true);
        self
    }

    /// Withdraws an allowance, so that what it would let go is a failure.
    #[must_use]
    pub fn deny(mut self, allowance: Allowance) -> Self {
        self.policy.0.insert(allowance, false);
        self
    }

    pub(crate) fn with_policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// The target's name and version.
    pub fn target_name(&self) -> String {
        self.target.name()
    }

    /// The case that a seed stands for.
    pub fn generate(&self, seed: u64, recipe: &Recipe) -> Case {
        generate(seed, recipe, &self.capabilities)
    }

    /// The case that a fuzzer's bytes stand for. It has about one step for every 16 random bytes,
    /// and a small change to them is, as a rule, a small change to the case.
    pub fn generate_from_bytes(&self, bytes: &[u8]) -> Case {
        generate_from_bytes(bytes, &self.capabilities)
    }

    /// Runs and checks the case that a seed stands for.
    pub fn run_seed(&self, seed: u64, recipe: &Recipe) -> (Case, Verdict) {
        let case = self.generate(seed, recipe);
        let mut verdict = self.run_once(&case);
        if verdict.failure.is_some() || seed.is_multiple_of(REPEATED_SEEDS) {
            self.repeat(&case, &mut verdict);
        }
        (case, verdict)
    }

    /// Runs a case twice, and applies every check.
    pub fn replay(&self, case: &Case) -> Verdict {
        let mut verdict = self.run_once(case);
        self.repeat(case, &mut verdict);
        verdict
    }

    /// Runs a case once, and applies every check but `determinism`.
    pub fn run_once(&self, case: &Case) -> Verdict {
        if case.lone_migration().is_none() {
            return self.compare(case);
        }
        // An engine that is no build of SQLite must also give the reference's results.
        let is_compared =
            !self.capabilities.shares_sqlite_bugs && self.rehearse(&case.settings, &[]).is_ok();
        let compared = is_compared.then(|| self.compare(case)).filter(|it| it.failure.is_some());
        compared.unwrap_or_else(|| {
            let verdict = self.migrating(|migrator, policy| migrator.judge(case, policy));
            verdict.unwrap_or_else(|it| Verdict { inconclusive: Some(it), ..Verdict::default() })
        })
    }

    fn compare(&self, case: &Case) -> Verdict {
        let history = self.history(case, Detail::Results);
        let _turn = take_turn();
        check(&history, &self.capabilities, &self.policy)
    }

    pub(crate) fn migrating<T>(&self, work: impl FnOnce(&Migrator, &Policy) -> T) -> T {
        let _turn = take_turn();
        work(&self.migrator, &self.policy)
    }

    pub(crate) fn history(&self, case: &Case, detail: Detail) -> History {
        let _turn = take_turn();
        run(case, &self.target, detail)
    }

    pub(crate) fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    /// Finds why the settings' application, or a script beside it, can't be judged on the target.
    pub(crate) fn rehearse(&self, settings: &Settings, script: &[Statement]) -> Result<(), String> {
        let _turn = take_turn();
        rehearse(&self.target, settings, script)
    }

    fn repeat(&self, case: &Case, verdict: &mut Verdict) {
        // It may hold any SQL, and so needn't repeat itself.
        if case.lone_migration().is_some() {
            return;
        }
        let second = self.history(case, Detail::Results).trace_hash;
        if second != verdict.trace_hash {
            let hash = |hash: u64| vec![format!("trace hash {hash:016x}")];
            let failure =
                Failure::new(Check::Determinism, "a second run of the same case went another way");
            verdict.failure = Some(failure.showing(hash(verdict.trace_hash), hash(second)));
        }
    }
}
