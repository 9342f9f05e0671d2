//! The cheapest way to read one table. The unit of cost is stepping over one row of a table.

use super::constraint::{Constraint, Constraints, Sides, implies, selectivity};
use super::search::{Search, WantedOrder};
use super::{TableSource, Tree};
use crate::plan::expression::Operator;
use crate::plan::register::RegisterSet;
use crate::plan::{Expr, Register};

/// The guess for a table without statistics.
pub(super) const TABLE_ROWS: f64 = 1e6;
/// No table is taken to have fewer, as it may have grown since ANALYZE.
const LEAST_TABLE_ROWS: f64 = 25.0;
const SEEK_COST: f64 = 8.0;
/// Fetching the row of an index entry. Neighbouring entries often lead to the same pages.
const FETCH_COST: f64 = 2.5;

pub(super) struct Access<'a> {
    pub search: Search<'a>,
    /// Those for the further branches of an OR.
    pub more: Vec<Search<'a>>,
    pub cost: f64,
    /// How many rows the searches find.
    pub rows: f64,
    table_rows: f64,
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

impl Access<'_> {
    pub(super) fn ensures(&self, term: &Expr) -> bool {
        self.more.is_empty() && self.search.ensures(term)
    }

    /// Whether it reads less than a whole tree because of the rows of other tables.
    pub(super) fn depends_on_others(&self) -> bool {
        let searches = std::iter::once(&self.search).chain(&self.more);
        let mut used = searches.flat_map(|it| it.equal.iter().chain(&it.lower).chain(&it.upper));
        used.any(|constraint| !constraint.is_fixed())
    }

    /// How many rows are left after testing `terms`.
    pub(super) fn rows_after<'t>(&self, terms: impl Iterator<Item = &'t Expr>) -> f64 {
        let tested = terms.filter(|term| !self.ensures(term));
        let share: f64 = tested.map(|term| selectivity(term, self.table_rows)).product();
        (self.rows * share).max(self.rows.min(1.0) * 0.5)
    }
}

impl TableSource {
    #[inline]
    pub(super) fn rows(&self) -> f64 {
        self.table.row_count.map_or(TABLE_ROWS, |count| count.max(LEAST_TABLE_ROWS))
    }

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
        (!self.is_forced).then_some(&self.trees.own).into_iter().chain(&self.trees.indexes)
    }
}

impl<'a> Request<'a, '_> {
    /// The cheapest access, or the cheapest in the wanted order. There may be none.
    #[inline(always)]
    pub(super) fn cheapest(self, order: Option<WantedOrder<'_>>) -> Option<Access<'a>> {
        let mut best = None;
        self.find_cheapest(self.terms, &[], order, &mut best);
        best
    }

    /// In a branch of an OR, the constraints `around` it hold too.
    fn find_cheapest(
        &self,
        terms: &[&'a Expr],
        around: &[Constraint<'a>],
        order: Option<WantedOrder<'_>>,
        best: &mut Option<Access<'a>>,
    ) {
        let mut constraints = Constraints::new();
        terms.iter().for_each(|term| self.sides.collect(term, &mut constraints));
        around.iter().for_each(|constraint| constraints.push(*constraint));
        let is_met =
            |condition: &Expr| terms.iter().chain(self.terms).any(|term| implies(term, condition));
        // The trees in which something can be sought come first, and mostly settle it.
        let constraints = &constraints[..];
        let is_usable =
            |tree: &&Tree| tree.conditions.is_empty() || tree.conditions.iter().all(is_met);
        for is_sought in [true, false] {
            for tree in self.table.trees().filter(is_usable) {
                if constraints.iter().any(|constraint| constraint.suits(&tree.keys[0])) == is_sought
                {
                    self.consider_tree((tree, is_sought), constraints, order, best);
                }
            }
        }
        for term in terms.iter().filter(|_| order.is_none()) {
            if let Expr::Apply(Operator::Or, branches) = term
                && let Some(union) = self.union(branches, constraints)
                && best.as_ref().is_none_or(|best| union.cost < best.cost)
            {
                *best = Some(union);
            }
        }
    }

    /// `is_sought` tells whether a constraint suits the tree's first key.
    fn consider_tree(
        &self,
        (tree, is_sought): (&'a Tree, bool),
        constraints: &[Constraint<'a>],
        order: Option<WantedOrder<'_>>,
        best: &mut Option<Access<'a>>,
    ) {
        if is_sought && self.consider(tree, (0, constraints), order, best) {
            return;
        }
        if let Some(skipped) = tree.skippable_columns(constraints) {
            self.consider(tree, (skipped, constraints), order, best);
        }
        // Only a partial index can be read whole for so little.
        let least_cost = if tree.conditions.is_empty() { self.table.rows() / 2.0 } else { 0.0 };
        if !is_sought && best.as_ref().is_none_or(|best| best.cost >= least_cost) {
            self.consider(tree, (0, &[]), order, best);
        }
    }

    /// Makes a [search](Search::constrain) the best access, if it gives the order and is cheaper.
    /// Returns whether it seeks by an equality.
    #[inline(never)]
    fn consider(
        &self,
        tree: &'a Tree,
        (skipped, constraints): (usize, &[Constraint<'a>]),
        order: Option<WantedOrder<'_>>,
        best: &mut Option<Access<'a>>,
    ) -> bool {
        let mut search = Search::whole(tree);
        if !constraints.is_empty() {
            search.constrain(skipped, constraints);
        }
        let has_equality = !search.equal.is_empty();
        if order.is_some_and(|order| !search.adopt_order(order)) {
            return has_equality;
        }
        let table_rows = self.table.rows();
        let rows = search.rows(table_rows);
        let mut cost = search.seeks * SEEK_COST + rows * self.cost_per_row(search.tree);
        // Each key that it doesn't give leaves more rows to be read before the first is known.
        cost *=
            order.map_or(1.0, |it| 1.0 + 0.1 * (it.keys.len() - search.ordered_keys).min(2) as f64);
        if best.as_ref().is_none_or(|best| cost < best.cost) {
            *best = Some(Access { search, more: Vec::new(), cost, rows, table_rows });
        }
        has_equality
    }

    /// An index as wide as the table's records costs more than the table. So, as in SQLite, a plain
    /// `SELECT *` goes in the order of the table's key.
    fn cost_per_row(&self, tree: &Tree) -> f64 {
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
    #[inline(never)]
    fn union(&self, branches: &'a [Expr], around: &[Constraint<'a>]) -> Option<Access<'a>> {
        let (mut searches, mut cost, mut rows) = (Vec::new(), 0.0, 0.0);
        for branch in branches {
            let mut terms = vec![branch];
            while let Some(at) =
                terms.iter().position(|it| matches!(it, Expr::Apply(Operator::And, _)))
            {
                let Expr::Apply(_, parts) = terms[at] else { break };
                terms.splice(at..=at, parts);
            }
            let mut access = None;
            self.find_cheapest(&terms, around, None, &mut access);
            let access = access?;
            // Each row found also goes through the set that drops repeats.
            cost += access.cost + access.rows;
            rows += access.rows;
            if cost > self.table.rows() {
                return None;
            }
            searches.push(access.search);
            searches.extend(access.more);
        }
        Some(Access {
            search: searches.remove(0),
            more: searches,
            cost,
            rows,
            table_rows: self.table.rows(),
        })
    }
}
