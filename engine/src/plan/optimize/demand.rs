//! What a query asks of its join, and the plan that it gets.

use crate::Error;
use crate::plan::Expr;
use crate::plan::node::{Node, SortKey};
use crate::plan::register::RegisterSet;

/// The guess at how often a correlated subquery runs.
const REPEATED_RUNS: f64 = 25.0;

/// The cost of sorting one row.
const SORT_COST: f64 = 6.0;

/// What is left of the cost of loops whose first rows are enough. It isn't less, so that no scan in
/// the order of a LIMIT takes the place of a search.
const EARLY_STOP_SHARE: f64 = 0.25;

/// What the rest of a query asks of its join.
#[derive(Clone, Copy)]
pub(super) struct Demand<'a> {
    pub needed: &'a RegisterSet,
    pub order: &'a [SortKey],
    /// Whether only the first few rows in that order will be read.
    pub stops_early: bool,
    pub repeats: bool,
    /// Whether a row that comes again makes no difference.
    pub is_distinct: bool,
    /// Whether it can use a [rival](Joined::rival), which starts over after part of its work.
    pub may_race: bool,
}

/// The plan of a join.
pub(super) struct Joined {
    pub node: Node,
    /// A guess.
    pub rows: f64,
    /// How many keys of the demanded order its rows come in.
    pub ordered_keys: usize,
    /// If one plan gives that order and another has fewer rows to sort: the one that seems worse.
    pub rival: Option<Box<Joined>>,
}

impl Joined {
    /// Has the `conditions` tested once, before any row is read.
    pub(super) fn provide(&mut self, conditions: Vec<Expr>) {
        if !conditions.is_empty() {
            self.rival.iter_mut().for_each(|rival| rival.provide(conditions.clone()));
            self.node = Node::Loops([Node::guard(conditions), self.node.clone()].into());
        }
    }
}

impl<'a> Demand<'a> {
    pub(super) fn of(needed: &'a RegisterSet) -> Self {
        Self {
            needed,
            order: &[],
            stops_early: false,
            repeats: false,
            is_distinct: false,
            may_race: false,
        }
    }

    pub(super) fn runs(self) -> f64 {
        if self.repeats { REPEATED_RUNS } else { 1.0 }
    }

    /// What loops cost in all, if their rows must be sorted. Keeping only the first is cheap.
    pub(super) fn cost_with_sort(self, cost: f64, rows: f64) -> f64 {
        cost + rows * if self.stops_early { 1.0 } else { SORT_COST }
    }

    /// What they cost if their rows come in order.
    pub(super) fn cost_in_order(self, cost: f64) -> f64 {
        if self.stops_early { cost * EARLY_STOP_SHARE } else { cost }
    }
}

/// INDEXED BY names an index that can't be used.
pub(super) fn no_solution() -> Error {
    Error::sql("no query solution")
}
