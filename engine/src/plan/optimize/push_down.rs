//! Testing a condition on a subquery's rows inside it too.
//!
//! Rows that GROUP BY, DISTINCT, PARTITION BY or a compound take as one must pass or fail it together.
//! Any condition treats them alike if their values are the same. If those are only equal, as `1` and
//! `1.0` are, it takes a comparison by the collation that makes them so, and one that doesn't make
//! text of numbers.

use super::compound::CompoundQuery;
use super::{Join, Query};
use crate::plan::expression::Operator;
use crate::plan::node::SortKey;
use crate::plan::{Expr, Registers};
use crate::value::{Affinity, Collation, Rule};

/// Whether `is_allowed` holds for each use that `term` makes of a column. It is told the rule,
/// if the column is all of an operand of a comparison.
fn all_uses(
    term: &Expr,
    output: Registers,
    is_allowed: &impl Fn(usize, Option<Rule>) -> bool,
) -> bool {
    let Expr::Apply(operator, operands) = term else {
        return !term.reads_any(|it| output.column_of(it).is_some_and(|it| !is_allowed(it, None)));
    };
    let rule = |position: usize| match operator {
        Operator::Compare(_, rule) | Operator::InList(rule, _) => Some(*rule),
        Operator::Between(low, high) if low == high => Some(*low),
        Operator::CompareRows(_, rules) => Some(rules[position / 2]),
        Operator::InSelect(subquery) => Some(subquery.rules[position]),
        _ => None,
    };
    let outer = operator.subquery().map_or(&[][..], |subquery| &subquery.outer);
    !outer.iter().any(|&register| output.contains(register))
        && operands.iter().enumerate().all(|(position, operand)| match (operand, rule(position)) {
            (&Expr::Register(register), Some(rule)) => {
                output.column_of(register).is_none_or(|it| is_allowed(it, Some(rule)))
            }
            _ => all_uses(operand, output, is_allowed),
        })
}

impl CompoundQuery {
    /// `term` reads the compound's rows from `output`.
    pub(super) fn push_down(&mut self, term: &Expr, output: Registers) {
        let restated = Vec::from_iter(self.queries().map(|it| self.restated(term, it, output)));
        for ((_, query), restated) in self.terms.iter_mut().zip(restated) {
            if let Some(restated) = restated {
                query.repeats |= term.reads_any(|register| !output.contains(register));
                query.join.terms.push(restated);
            }
        }
    }

    /// The same as a condition on the tables of one of its queries, if it can be one.
    pub(super) fn restated(&self, term: &Expr, query: &Query, output: Registers) -> Option<Expr> {
        let is_allowed = |column: usize, compared_by: Option<Rule>| {
            let (expr, is_same) = (&query.columns[column], query.equal_values_are_same(column));
            let passes_together = |collation: Collation, is_same: bool| {
                compared_by.is_some_and(|rule| query.join.keeps_equal(expr, collation, rule))
                    || (is_same && collation.is_binary())
            };
            let is_same_in_all = || self.queries().all(|it| it.equal_values_are_same(column));
            let is_key =
                |key: &SortKey| key.expr == *expr && passes_together(key.collation, is_same);
            // A function could tell by its subtype that a computed column is no longer a subquery's.
            (matches!(expr, Expr::Register(_)) || (compared_by.is_some() && Query::may_copy(expr)))
                && query.grouping.as_ref().is_none_or(|it| it.keys.iter().any(is_key))
                && query.windows.iter().all(|window| window.partition.iter().any(is_key))
                && query.distinct.as_ref().is_none_or(|it| passes_together(it[column], is_same))
                && self
                    .collations
                    .as_ref()
                    .is_none_or(|it| passes_together(it[column], is_same_in_all()))
        };
        let is_movable = term.reads_any(|register| output.contains(register))
            && !term.is_volatile()
            && all_uses(term, output, &is_allowed);
        is_movable
            .then(|| term.substituted(&|it| output.column_of(it).map(|it| &query.columns[it])))
    }
}

impl Join {
    /// Whether the values of `expr` that are equal by `collation` are equal by `rule` too.
    pub(super) fn keeps_equal(&self, expr: &Expr, collation: Collation, rule: Rule) -> bool {
        let is_text =
            || matches!(*expr, Expr::Register(it) if self.affinity_of(it) == Some(Affinity::Text));
        rule.collation == collation && (rule.affinity != Affinity::Text || is_text())
    }
}

impl Query {
    /// Whether it is a table's column that can't hold both an integer and a real of one value.
    pub(super) fn equal_values_are_same(&self, column: usize) -> bool {
        let Expr::Register(register) = self.columns[column] else { return false };
        let affinity = self.join.affinity_of(register);
        matches!(affinity, Some(Affinity::Text | Affinity::Integer | Affinity::Numeric))
    }
}
