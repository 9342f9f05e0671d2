//! The conditions of a loop whose rows are kept in memory, sorted by when they can be tested.

use smallvec::SmallVec;

use super::constraint::{Constraints, Sides, Test, selectivity};
use super::order::Estimate;
use crate::plan::Expr;
use crate::plan::expression::Comparison;
use crate::plan::node::LookupKey;
use crate::value::Rule;

/// The costs of keeping one row in memory, and of finding a key's rows there.
const STORE_COST: f64 = 3.0;
const PROBE_COST: f64 = 3.0;

pub(super) type Terms<'a> = SmallVec<[&'a Expr; 6]>;

pub(super) struct Conditions<'a> {
    /// Those that read nothing else, and can be tested once for all passes.
    pub local: Terms<'a>,
    /// Equalities with something known, by which stored rows can be found.
    pub keys: Vec<(&'a Expr, &'a Expr, Rule, Comparison)>,
    pub other: Vec<&'a Expr>,
}

pub(super) fn owned(terms: &[&Expr]) -> Vec<Expr> {
    terms.iter().map(|&term| term.clone()).collect()
}

pub(super) fn lookup_keys(keys: &[(&Expr, &Expr, Rule, Comparison)]) -> Vec<LookupKey> {
    keys.iter()
        .map(|&(stored, sought, rule, comparison)| LookupKey {
            stored: stored.clone(),
            sought: sought.clone(),
            rule,
            finds_null: comparison == Comparison::Is,
        })
        .collect()
}

impl<'a> Conditions<'a> {
    pub(super) fn sort(terms: &[&'a Expr], sides: Sides<'_>) -> Self {
        let mut sorted = Self { local: Terms::new(), keys: Vec::new(), other: Vec::new() };
        let mut found = Constraints::new();
        for &term in terms {
            found.clear();
            if term.is_volatile() {
                sorted.other.push(term);
            } else if !sides.read_by(term).1 {
                sorted.local.push(term);
            } else {
                sides.collect(term, &mut found);
                let whole = found
                    .first()
                    .filter(|it| it.whole_term.is_some_and(|it| std::ptr::eq(it, term)));
                match whole.map(|constraint| (constraint, constraint.test)) {
                    Some((
                        key,
                        Test::Compare(test @ (Comparison::Equal | Comparison::Is), sought),
                    )) => sorted.keys.push((key.key, sought, key.rule, test)),
                    _ => sorted.other.push(term),
                }
            }
        }
        sorted
    }

    /// A loop over all rows of a subquery or join, which then tests `terms`. It never runs again for
    /// each row outside it: it might not give the same rows.
    pub(super) fn estimate_whole<'t>(
        &self,
        cost: f64,
        rows: f64,
        terms: impl Iterator<Item = &'t Expr>,
    ) -> Estimate {
        let share: f64 = terms.map(|term| selectivity(term, rows)).product();
        let stored = Some(self.stored_costs(cost, rows));
        Estimate { cost, rows: (rows * share).max(0.5), stored, is_always_stored: true }
    }

    /// The cost of storing so many rows, found at the given cost, and then that of each pass.
    pub(super) fn stored_costs(&self, cost: f64, rows: f64) -> (f64, f64) {
        (
            cost + rows * STORE_COST,
            if self.keys.is_empty() { rows * 0.5 } else { PROBE_COST + rows.min(10.0) },
        )
    }
}
