//! A search in one tree: what it seeks by, how many rows it may find, and in what order.

use smallvec::SmallVec;

use super::Tree;
use super::constraint::{Constraint, Test};
use crate::plan::Expr;
use crate::plan::node::SortKey;

/// Without statistics: the rows with one value in the first column of an index that isn't unique.
const EQUAL_ROWS: f64 = 10.0;
/// The same for a constant, which is more often a status or a kind than a key.
const CONSTANT_ROWS: f64 = 50.0;
/// NULL tends to be commoner than any value.
const NULL_FACTOR: f64 = 4.0;
/// The share of rows beyond one bound. It is low, since a needless search costs a few times as much
/// as a scan, and a needless scan any number of times as much as a search.
const HALF_OPEN_SHARE: f64 = 1.0 / 20.0;
const CLOSED_SHARE: f64 = 1.0 / 128.0;

pub(super) struct Search<'a> {
    pub tree: &'a Tree,
    pub equal: SmallVec<[Constraint<'a>; 1]>,
    pub lower: Option<Constraint<'a>>,
    pub upper: Option<Constraint<'a>>,
    /// How often it descends the tree.
    pub seeks: f64,
    /// Which way to go, if that gives the wanted order or a part of it.
    pub backwards: Option<bool>,
    /// How many keys of that order it then gives.
    pub ordered_keys: usize,
}

/// The order in which a query would like its rows.
#[derive(Clone, Copy)]
pub(super) struct WantedOrder<'a> {
    pub keys: &'a [SortKey],
    /// Whether the table is the only one, so that no two rows of the result share one of its rows.
    pub is_alone: bool,
    /// Whether its first keys are of use without the rest.
    pub accepts_part: bool,
}

impl Tree {
    /// From ANALYZE: how many entries agree in so many leading columns.
    #[inline]
    fn rows_per_value(&self, columns: usize) -> Option<f64> {
        let statistics = &self.index.as_ref()?.statistics;
        statistics.get(columns).or(statistics.last().filter(|_| statistics.len() > 1)).copied()
    }

    /// How many leading columns to skip, so that a search can go by the next.
    pub(super) fn skippable_columns(&self, constraints: &[Constraint<'_>]) -> Option<usize> {
        let repeat =
            |&count: &usize| self.index.as_ref().is_some_and(|it| it.is_worth_skipping(count));
        let is_sought = |&next: &usize| constraints.iter().any(|it| it.suits(&self.keys[next]));
        (1..self.keys.len()).take_while(repeat).find(is_sought)
    }
}

impl<'a> Search<'a> {
    /// Whether `term` holds for all rows that the search finds.
    pub(super) fn ensures(&self, term: &Expr) -> bool {
        let is_term =
            |used: &Constraint<'_>| used.whole_term.is_some_and(|it| std::ptr::eq(it, term));
        self.equal.iter().any(is_term)
            || self.lower.iter().any(is_term)
            || self.upper.iter().any(is_term)
            || self.tree.conditions.contains(term)
    }

    pub(super) fn whole(tree: &'a Tree) -> Self {
        let equal = SmallVec::new();
        Self { tree, equal, lower: None, upper: None, seeks: 1.0, backwards: None, ordered_keys: 0 }
    }

    /// Narrows a search of the whole tree. The first `skipped` columns take each value that the tree has.
    pub(super) fn constrain(&mut self, skipped: usize, constraints: &[Constraint<'a>]) {
        let tree = self.tree;
        if skipped > 0 {
            self.equal.extend(tree.keys[..skipped].iter().map(Constraint::any));
            let values = tree.rows_per_value(0).zip(tree.rows_per_value(skipped));
            self.seeks = values.map_or(1.0, |(all, each)| (all / each).max(1.0));
        }
        for key in &tree.keys[skipped..] {
            let (mut fewest, mut lower, mut upper) =
                (None::<(f64, _)>, None::<&Constraint<'a>>, None);
            for constraint in constraints.iter().filter(|constraint| constraint.suits(key)) {
                match (constraint.value_count(), constraint.test) {
                    (Some(count), _) => {
                        let count = self.further_seeks(constraint, count);
                        if fewest.is_none_or(|fewest| count < fewest.0) {
                            fewest = Some((count, constraint));
                        }
                    }
                    (None, Test::NotNull) => lower = lower.or(Some(constraint)),
                    (None, _) if constraint.is_lower_bound() => {
                        lower = lower.filter(|it| it.is_lower_bound()).or(Some(constraint));
                    }
                    (None, _) => upper = upper.or(Some(constraint)),
                }
            }
            // Trying every combination of several long lists is worse than testing the later ones.
            let affordable = |count: f64| {
                self.equal.len() == skipped || count == 1.0 || self.seeks * count <= 1000.0
            };
            let Some((count, equality)) = fewest.filter(|fewest| affordable(fewest.0)) else {
                (self.lower, self.upper) = (lower.copied(), upper.copied());
                break;
            };
            self.equal.push(*equality);
            self.seeks *= count;
        }
    }

    /// By what a constraint of so many values on the next column multiplies the seeks. The columns
    /// of one subquery go together, if they are neighbours.
    #[inline]
    fn further_seeks(&self, constraint: &Constraint<'_>, count: f64) -> f64 {
        let Some(subquery) = constraint.subquery() else { return count };
        match self.equal.iter().rev().position(|it| it.subquery() == Some(subquery)) {
            None => count,
            Some(0) => 1.0,
            Some(_) => f64::INFINITY,
        }
    }

    /// Whether each seek finds one row at most.
    fn is_unique(&self) -> bool {
        let has_unique_key = self.tree.index.as_ref().is_some_and(|index| {
            let key = self.equal.get(..index.key_length);
            index.unique && key.is_some_and(|key| !key.iter().any(Constraint::finds_null))
        });
        has_unique_key || self.equal.len() == self.tree.keys.len()
    }

    pub(super) fn finds_one_row_at_most(&self) -> bool {
        self.is_unique() && self.equal.iter().all(Constraint::is_single_value)
    }

    /// A guess, for a table of so many rows.
    pub(super) fn rows(&self, table_rows: f64) -> f64 {
        if self.is_unique() {
            return self.seeks;
        }
        let share = if self.tree.conditions.is_empty() { 1.0 } else { 0.5 };
        // An equality that holds for all of a partial index narrows nothing.
        let is_given = |it: &&Constraint<'_>| {
            it.whole_term.is_some_and(|it| self.tree.conditions.contains(it))
        };
        let given = if share < 1.0 { self.equal.iter().filter(is_given).count() } else { 0 };
        let columns = self.equal.len() - given;
        let mut per_seek = match (columns, self.tree.rows_per_value(self.equal.len())) {
            (0, known) => known.filter(|_| share < 1.0).unwrap_or(table_rows * share),
            (_, Some(known)) => known,
            (columns, None) if self.equal.iter().all(Constraint::is_constant) => {
                1.0 + CONSTANT_ROWS.min(table_rows / 8.0) * share / (columns * columns) as f64
            }
            (columns, None) => 1.0 + EQUAL_ROWS.min(table_rows / 8.0) * share / columns as f64,
        };
        if self.equal.iter().any(Constraint::seeks_null) {
            per_seek *= NULL_FACTOR;
        }
        // A list finds no more rows than the columns before it leave.
        let is_single = |it: &&Constraint<'_>| it.is_single_value() && !it.seeks_null();
        let fixed = self.equal.iter().take_while(is_single).count();
        let left = (1..self.equal.len()).contains(&fixed).then(|| self.tree.rows_per_value(fixed));
        per_seek = per_seek.min(left.flatten().unwrap_or(table_rows) / self.seeks);
        let in_range = match (self.lower.filter(Constraint::is_lower_bound), &self.upper) {
            (Some(_), Some(_)) => CLOSED_SHARE,
            (Some(lower), None) if lower.seeks_blobs_in_text() => 1.0 / 4096.0,
            (None, None) if self.lower.is_some() => 0.5,
            (None, None) => 1.0,
            _ => HALF_OPEN_SHARE,
        };
        // A range is taken to hold one value at least.
        let of_one_value = (in_range < 0.5).then(|| self.tree.rows_per_value(self.equal.len() + 1));
        self.seeks * (per_seek * in_range).max(of_one_value.flatten().unwrap_or(0.0)).max(1.1)
    }

    /// Turns the search so that it gives the wanted order or enough of it, if it can.
    pub(super) fn adopt_order(&mut self, wanted: WantedOrder<'_>) -> bool {
        let (count, backwards) = self.keys_in_order(wanted);
        let is_enough = count == wanted.keys.len() || (wanted.accepts_part && backwards.is_some());
        if is_enough {
            (self.ordered_keys, self.backwards) = (count, Some(backwards.unwrap_or(false)));
        }
        is_enough
    }

    /// How many of the wanted keys it can give, and which way it must go for that, if it matters.
    fn keys_in_order(&self, wanted: WantedOrder<'_>) -> (usize, Option<bool>) {
        if wanted.is_alone && self.finds_one_row_at_most() {
            return (wanted.keys.len(), None);
        }
        let is_fixed =
            |position: usize| self.equal.get(position).is_some_and(Constraint::is_single_value);
        let keys = || self.tree.keys.iter().enumerate();
        let (mut passed, mut backwards) = (0, None);
        for (count, term) in wanted.keys.iter().enumerate() {
            let mut settled =
                keys().filter(|&(position, _)| position < passed || is_fixed(position));
            if settled.any(|(_, key)| key.is(&term.expr, term.collation)) {
                continue;
            }
            let Some((position, key)) = keys().skip(passed).find(|it| !is_fixed(it.0)) else {
                return (if wanted.is_alone { wanted.keys.len() } else { count }, backwards);
            };
            let is_reversed = key.descending != term.descending;
            if !key.is(&term.expr, term.collation)
                || term.nulls_first == term.descending
                || backwards.is_some_and(|it| it != is_reversed)
            {
                return (count, backwards);
            }
            (passed, backwards) = (position + 1, Some(is_reversed));
        }
        (wanted.keys.len(), backwards)
    }
}
