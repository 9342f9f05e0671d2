//! The cheapest way to read one table. The unit of cost is stepping over one row of a table.

use smallvec::SmallVec;

use super::constraint::{Constraint, Constraints, Sides, implies, selectivity};
use super::{TableSource, Tree};
use crate::plan::expression::Operator;
use crate::plan::node::SortKey;
use crate::plan::register::RegisterSet;
use crate::plan::{Expr, Register};

pub(super) const TABLE_ROWS: f64 = 1e6;
/// The rows with one value in the first column of an index that isn't unique.
const EQUAL_ROWS: f64 = 10.0;
/// The same for a constant, which is more often a status or a kind than a key.
const CONSTANT_ROWS: f64 = 50.0;
const SEEK_COST: f64 = 8.0;
/// Fetching the row of an index entry. Neighbouring entries often lead to the same pages.
const FETCH_COST: f64 = 2.5;
/// No whole tree, not even a narrow partial index, is read for less.
const LEAST_SCAN_COST: f64 = TABLE_ROWS / 4.0;

/// A search in one tree.
pub(super) struct Search<'a> {
    pub tree: &'a Tree,
    pub equal: SmallVec<[Constraint<'a>; 1]>,
    pub lower: Option<Constraint<'a>>,
    pub upper: Option<Constraint<'a>>,
    /// Which way to go, if that gives the wanted order.
    pub backwards: Option<bool>,
}

pub(super) struct Access<'a> {
    pub search: Search<'a>,
    /// Those for the further branches of an OR.
    pub more: Vec<Search<'a>>,
    pub cost: f64,
    /// How many rows the searches find.
    pub rows: f64,
}

/// The order in which a query would like its rows.
#[derive(Clone, Copy)]
pub(super) struct WantedOrder<'a> {
    pub keys: &'a [SortKey],
    /// Whether the table is the only one, so that no two rows of the result share one of its rows.
    pub is_alone: bool,
}

/// What is asked of one table at one place in a join.
#[derive(Clone, Copy)]
pub(super) struct Request<'a, 's> {
    pub table: &'a TableSource,
    /// The conditions that its rows must meet.
    pub terms: &'s [&'a Expr],
    pub sides: Sides<'s>,
    /// All registers that the query reads.
    pub needed: &'s RegisterSet,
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

    fn whole(tree: &'a Tree) -> Self {
        Self { tree, equal: SmallVec::new(), lower: None, upper: None, backwards: None }
    }

    fn new(tree: &'a Tree, constraints: &[Constraint<'a>]) -> Self {
        let mut search = Self::whole(tree);
        for key in &tree.keys {
            let (mut fewest, mut lower, mut upper) = (None::<(f64, _)>, None, None);
            for constraint in constraints.iter().filter(|constraint| constraint.suits(key)) {
                match constraint.value_count() {
                    Some(count) if fewest.is_some_and(|fewest| fewest.0 <= count) => {}
                    Some(count) => fewest = Some((count, constraint)),
                    None if constraint.is_lower_bound() => lower = lower.or(Some(constraint)),
                    None => upper = upper.or(Some(constraint)),
                }
            }
            // Trying every combination of several long lists is worse than testing the later ones.
            let affordable = |count: f64| {
                search.equal.is_empty() || count == 1.0 || search.seeks() * count <= 1000.0
            };
            let Some((_, equality)) = fewest.filter(|fewest| affordable(fewest.0)) else {
                (search.lower, search.upper) = (lower.copied(), upper.copied());
                break;
            };
            search.equal.push(*equality);
        }
        search
    }

    fn seeks(&self) -> f64 {
        self.equal.iter().filter_map(Constraint::value_count).product()
    }

    /// Whether each seek finds one row at most.
    fn is_unique(&self) -> bool {
        let has_unique_key = self.tree.index.as_ref().is_some_and(|index| {
            let key = self.equal.get(..index.key_length);
            index.unique && key.is_some_and(|key| !key.iter().any(Constraint::finds_null))
        });
        has_unique_key || self.equal.len() == self.tree.keys.len()
    }

    fn rows(&self) -> f64 {
        let share = if self.tree.conditions.is_empty() { 1.0 } else { 0.5 };
        let per_seek = match self.equal.len() {
            _ if self.is_unique() => return self.seeks(),
            0 => TABLE_ROWS * share,
            columns if self.equal.iter().all(Constraint::is_constant) => {
                1.0 + CONSTANT_ROWS * share / (columns * columns) as f64
            }
            columns => 1.0 + EQUAL_ROWS * share / columns as f64,
        };
        let in_range = match (&self.lower, &self.upper) {
            (Some(_), Some(_)) => 1.0 / 64.0,
            (Some(lower), None) if lower.seeks_blobs_in_text() => 1.0 / 4096.0,
            (None, None) => 1.0,
            _ => 0.25,
        };
        self.seeks() * (per_seek * in_range).max(1.1)
    }

    /// Whether going backwards, or else forwards, gives the wanted order; `None` if neither does.
    fn direction_for(&self, wanted: WantedOrder<'_>) -> Option<bool> {
        let is_fixed =
            |position: usize| self.equal.get(position).is_some_and(Constraint::is_single_value);
        if wanted.is_alone && self.is_unique() && (0..self.equal.len()).all(is_fixed) {
            return Some(false);
        }
        let keys = || self.tree.keys.iter().enumerate();
        let mut varying = keys().filter(|(position, _)| !is_fixed(*position));
        let mut backwards = None;
        for term in wanted.keys {
            if keys()
                .any(|(position, key)| is_fixed(position) && key.is(&term.expr, term.collation))
            {
                continue;
            }
            let Some((_, key)) = varying.next() else {
                return wanted.is_alone.then_some(backwards.unwrap_or(false));
            };
            let is_reversed = key.descending != term.descending;
            let is_served = key.is(&term.expr, term.collation)
                && term.nulls_first != term.descending
                && *backwards.get_or_insert(is_reversed) == is_reversed;
            if !is_served {
                return None;
            }
        }
        Some(backwards.unwrap_or(false))
    }
}

impl Access<'_> {
    pub(super) fn ensures(&self, term: &Expr) -> bool {
        self.more.is_empty() && self.search.ensures(term)
    }

    /// Turns the search so that it gives the wanted order, if it can.
    pub(super) fn adopt_order(&mut self, wanted: WantedOrder<'_>) -> bool {
        if self.more.is_empty() {
            self.search.backwards = self.search.direction_for(wanted);
        }
        self.more.is_empty() && self.search.backwards.is_some()
    }

    /// How many rows are left after testing `terms`.
    pub(super) fn rows_after<'t>(&self, terms: impl Iterator<Item = &'t Expr>) -> f64 {
        let share: f64 = terms.filter(|term| !self.ensures(term)).map(selectivity).product();
        (self.rows * share).max(self.rows.min(1.0) * 0.5)
    }
}

impl TableSource {
    /// The field of the tree's records that fills a register. The tree of rowids has none for the rowid.
    #[inline]
    pub(super) fn field_of(&self, tree: &Tree, register: Register) -> Option<usize> {
        let column = self.slot_of(register);
        match (&tree.index, self.table.columns.get(column)) {
            (None, column) => {
                column.filter(|it| !it.is_virtual()).map(|column| column.record_position)
            }
            (Some(index), Some(_)) => index.field_of(column),
            (Some(index), None) => Some(index.columns.len() - 1),
        }
    }

    /// The trees that may be read.
    pub(super) fn trees(&self) -> impl Iterator<Item = &Tree> {
        (!self.is_forced).then_some(&self.own).into_iter().chain(&self.indexes)
    }
}

impl<'a> Request<'a, '_> {
    /// The cheapest access, or the cheapest in the wanted order. There may be none.
    pub(super) fn cheapest(self, order: Option<WantedOrder<'_>>) -> Option<Access<'a>> {
        self.cheapest_for(self.terms, order)
    }

    fn cheapest_for(
        self,
        terms: &[&'a Expr],
        order: Option<WantedOrder<'_>>,
    ) -> Option<Access<'a>> {
        let mut constraints = Constraints::new();
        terms.iter().for_each(|term| self.sides.collect(term, &mut constraints));
        let is_met =
            |condition: &Expr| terms.iter().chain(self.terms).any(|term| implies(term, condition));
        let mut best: Option<Access<'a>> = None;
        // The trees in which something can be sought come first, and mostly settle it.
        let constraints = &constraints[..];
        let mut others = SmallVec::<[&Tree; 8]>::new();
        self.table.trees().filter(|tree| tree.conditions.iter().all(is_met)).for_each(|tree| {
            let first = &tree.keys[0];
            match constraints.iter().any(|constraint| constraint.suits(first)) {
                true => self.consider(Search::new(tree, constraints), order, &mut best),
                false => others.push(tree),
            }
        });
        if best.as_ref().is_none_or(|best| best.cost >= LEAST_SCAN_COST) {
            for tree in &others {
                self.consider(Search::whole(tree), order, &mut best);
            }
        }
        for term in terms.iter().filter(|_| order.is_none()) {
            if let Expr::Apply(Operator::Or, branches) = term
                && let Some(union) = self.union(branches)
                && best.as_ref().is_none_or(|best| union.cost < best.cost)
            {
                best = Some(union);
            }
        }
        best
    }

    /// Makes the search the best access, if it gives the order and is cheaper.
    #[inline]
    fn consider(
        self,
        mut search: Search<'a>,
        order: Option<WantedOrder<'_>>,
        best: &mut Option<Access<'a>>,
    ) {
        search.backwards = order.and_then(|order| search.direction_for(order));
        if order.is_some() && search.backwards.is_none() {
            return;
        }
        let rows = search.rows();
        let cost = search.seeks() * SEEK_COST + rows * self.cost_per_row(search.tree);
        if best.as_ref().is_none_or(|best| cost < best.cost) {
            *best = Some(Access { search, more: Vec::new(), cost, rows });
        }
    }

    /// An index as wide as the table's records costs more than the table. So, as in SQLite, a plain
    /// `SELECT *` goes in the order of the table's key.
    fn cost_per_row(self, tree: &Tree) -> f64 {
        let Some(index) = tree.index.as_ref().filter(|index| !index.is_table) else { return 1.0 };
        let TableSource { table, registers, .. } = self.table;
        let covers =
            self.needed.within(*registers).all(|it| self.table.field_of(tree, it).is_some());
        let has_hidden_rowid = !table.without_rowid && table.rowid_alias.is_none();
        let fields = table.columns.len() + usize::from(has_hidden_rowid);
        0.5 + 0.55 * index.columns.len() as f64 / fields as f64
            + if covers { 0.0 } else { FETCH_COST }
    }

    /// One search for each branch of an OR.
    fn union(self, branches: &'a [Expr]) -> Option<Access<'a>> {
        let (mut searches, mut cost, mut rows) = (Vec::new(), 0.0, 0.0);
        for branch in branches {
            let access = match branch {
                Expr::Apply(Operator::And, terms) => {
                    self.cheapest_for(&Vec::from_iter(terms), None)
                }
                _ => self.cheapest_for(&[branch], None),
            }?;
            // Each row found also goes through the set that drops repeats.
            cost += access.cost + access.rows;
            rows += access.rows;
            if cost > TABLE_ROWS {
                return None;
            }
            searches.push(access.search);
            searches.extend(access.more);
        }
        Some(Access { search: searches.remove(0), more: searches, cost, rows })
    }
}
