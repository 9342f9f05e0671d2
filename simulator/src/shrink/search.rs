//! The best case so far, and the work that is left.

use std::collections::{BTreeSet, HashSet};

use xxhash_rust::xxh3::xxh3_128;

use super::parts::statements;
use super::recursion::recursions;
use super::size::Size;
use super::{Budget, Shrunk};
use crate::case::{Action, Case, Step};
use crate::promise::Check;
use crate::verdict::Failure;

/// Opening, auditing and closing a database take about as long as this many steps.
const WORK_PER_RUN: u64 = 15;

/// A step that carries this many bytes takes about twice as long as a short one.
const BYTES_PER_WORK: u64 = 500;

/// To show a hang, a run has to wait for it.
const WORK_PER_HANG: u64 = 5_000;

pub(super) struct Search<'a> {
    best: Found,
    /// The check that a candidate must fail, unless any will do.
    check: Option<Check>,
    /// The SQL errors in the first failure: the expected one, and the one that came.
    sql_errors: [Option<String>; 2],
    /// The first case's recursive queries, which are known to end.
    recursions: BTreeSet<String>,
    first_statements: BTreeSet<String>,
    attempt: &'a mut dyn FnMut(&Case) -> Option<Failure>,
    /// Whether a failing case is good enough to stop at.
    goal: &'a dyn Fn(&Case, &Failure) -> bool,
    has_reached_goal: bool,
    /// The hashes of the cases that are known not to fail.
    passing: HashSet<u128>,
    budget: u64,
    work: u64,
    runs: u64,
}

/// A case that fails.
#[derive(Clone)]
pub(super) struct Found {
    case: Case,
    failure: Failure,
    size: Size,
}

impl<'a> Search<'a> {
    pub fn new(
        case: Case,
        failure: Failure,
        budget: Budget,
        attempt: &'a mut dyn FnMut(&Case) -> Option<Failure>,
    ) -> Self {
        let (sql_errors, recursions) = (failure.sql_errors.clone(), recursions(&case));
        let first_statements = statements(&case).map(|(_, sql)| sql.to_owned()).collect();
        let best = Found { size: Size::of(&case), case, failure };
        Self {
            check: Some(best.failure.check),
            best,
            sql_errors,
            recursions,
            first_statements,
            attempt,
            goal: &|_, _| false,
            has_reached_goal: false,
            passing: HashSet::new(),
            budget: budget.0,
            work: 0,
            runs: 0,
        }
    }

    pub fn accept_any_check(&mut self) {
        self.check = None;
    }

    /// No work is left once the best case is one that `goal` accepts.
    pub fn stop_at(&mut self, goal: &'a dyn Fn(&Case, &Failure) -> bool) {
        self.goal = goal;
    }

    pub fn case(&self) -> &Case {
        &self.best.case
    }

    pub fn failure(&self) -> &Failure {
        &self.best.failure
    }

    pub fn finish(self, script: Option<Case>) -> Shrunk {
        Shrunk { case: self.best.case, failure: self.best.failure, script, runs: self.runs }
    }

    /// Whether this share of the budget is used up.
    pub fn has_spent(&self, percent: u64) -> bool {
        self.has_reached_goal
            || u128::from(self.work) * 100 >= u128::from(self.budget) * u128::from(percent)
    }

    pub fn is_exhausted(&self) -> bool {
        self.has_spent(100)
    }

    /// Repeats a pass until it gains nothing.
    pub fn until_stuck(&mut self, mut pass: impl FnMut(&mut Self)) {
        while !self.is_exhausted() {
            let before = self.best.size.clone();
            pass(self);
            if self.best.size >= before {
                return;
            }
        }
    }

    /// Keeps `candidate` if it is smaller and still fails.
    pub fn offer(&mut self, candidate: Case) -> bool {
        if self.is_exhausted() {
            return false;
        }
        let size = Size::of(&candidate);
        size < self.best.size && self.keep_if_failing(candidate, size)
    }

    /// Offers the best case with an edit.
    pub fn edit(&mut self, edit: impl FnOnce(&mut Case)) -> bool {
        if self.is_exhausted() {
            return false;
        }
        let mut candidate = self.case().clone();
        edit(&mut candidate);
        candidate != *self.case() && self.offer(candidate)
    }

    /// Goes once through a list of edits. After each gain the list is made anew, for the new case,
    /// and taken up at the same place.
    pub fn sweep<Edit>(
        &mut self,
        list: impl Fn(&Case) -> Vec<Edit>,
        mut offer: impl FnMut(&mut Self, Edit) -> bool,
    ) {
        let mut tried = 0;
        while !self.is_exhausted() {
            let mut edits = list(self.case()).into_iter().skip(tried);
            match edits.position(|edit| self.is_exhausted() || offer(self, edit)) {
                Some(failed) => tried += failed,
                None => return,
            }
        }
    }

    /// Offers each step's replacements, the last step's first.
    pub fn replace_steps(&mut self, replacements: impl Fn(&Case, usize) -> Vec<Step>) {
        for index in (0..self.case().steps.len()).rev() {
            self.sweep(
                |case| replacements(case, index),
                |search, step| search.edit(|case| case.steps[index] = step),
            );
        }
    }

    /// Keeps `candidate` if it still fails, whatever its size. [`Self::go_back`] undoes that.
    pub fn wander(&mut self, candidate: Case) -> bool {
        let size = Size::of(&candidate);
        !self.is_exhausted() && candidate != *self.case() && self.keep_if_failing(candidate, size)
    }

    pub fn mark(&self) -> Found {
        self.best.clone()
    }

    /// Returns to a marked case, unless the present one is smaller.
    pub fn go_back(&mut self, mark: Found) {
        if mark.size <= self.best.size && !self.has_reached_goal {
            self.best = mark;
        }
    }

    /// Whether a case fails the check. It is run even if the budget is used up.
    pub fn confirm(&mut self, case: &Case) -> bool {
        case == self.case() || self.run(case).is_some()
    }

    fn keep_if_failing(&mut self, case: Case, size: Size) -> bool {
        // Without its schema, or with other settings, it would be another application.
        if self.case().settings.application.is_some() && case.settings != self.case().settings {
            return false;
        }
        let json = serde_json::to_vec(&(&case.settings, &case.steps));
        let hash = xxh3_128(&json.expect("a case holds only what JSON can"));
        if self.passing.contains(&hash) || !recursions(&case).is_subset(&self.recursions) {
            return false;
        }
        self.work += WORK_PER_RUN + size.steps as u64 + size.bytes as u64 / BYTES_PER_WORK;
        let Some(failure) = self.run(&case) else {
            self.passing.insert(hash);
            return false;
        };
        // Odd SQL may do no harm until a later deletion lays it bare.
        let is_reworded = statements(&case).any(|(_, sql)| !self.first_statements.contains(sql));
        if is_reworded && self.check.is_some() && self.fails_by_sql_alone(&case) {
            return false;
        }
        if failure.check == Check::Hang {
            self.work += WORK_PER_HANG;
        }
        self.has_reached_goal = (self.goal)(&case, &failure);
        self.best = Found { case, failure, size };
        true
    }

    /// Whether `case` fails without the faults, crashes and overlap that the best one needs. Edits
    /// make odd SQL, on which engines and releases often differ, so that is another bug.
    fn fails_by_sql_alone(&mut self, case: &Case) -> bool {
        let (calm, best) = (calmed(case), calmed(self.case()));
        if best == *self.case() {
            return false;
        }
        // Without its crash, a wrong row is found by another check.
        let Some(now) = self.run_for_any_failure(&calm) else { return false };
        let before = self.run_for_any_failure(&best);
        before.is_none_or(|before| self.is_alike(&now) && !self.is_alike(&before))
    }

    fn run(&mut self, case: &Case) -> Option<Failure> {
        self.run_for_any_failure(case).filter(|failure| self.is_alike(failure))
    }

    fn run_for_any_failure(&mut self, case: &Case) -> Option<Failure> {
        self.runs += 1;
        (self.attempt)(case)
    }

    /// Edits make many statements that don't compile, and engines often differ on those. A failure
    /// about a new SQL error is therefore another bug, even if its check is the same.
    fn is_alike(&self, failure: &Failure) -> bool {
        let mut errors = failure.sql_errors.iter().zip(&self.sql_errors);
        self.check.is_none_or(|check| check == failure.check)
            && failure.known_bug == self.best.failure.known_bug
            && errors.all(|(now, first)| now.is_none() || now == first)
    }
}

/// The case without faults or overlap, and with a clean reopen for each crash.
pub(super) fn calmed(case: &Case) -> Case {
    let mut calm = case.clone();
    for step in &mut calm.steps {
        (step.faults, step.timing) = (Vec::new(), None);
        if step.action.crash().is_some() || matches!(step.action, Action::KillOne { .. }) {
            step.action = Action::Reopen;
        }
    }
    calm
}
