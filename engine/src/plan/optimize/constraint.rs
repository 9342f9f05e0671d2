//! Conditions seen as constraints on a key: `key = value`, `key < value`, `key IN (…)`.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Key, Source, SourceKind};
use crate::plan::expression::{Comparison, Operator, Subquery};
use crate::plan::node::{Bound, Probe, ProbeValues};
use crate::plan::{Expr, Register, Registers};
use crate::value::{Affinity, Rule, Value};

/// The guess at how many rows a subquery after IN has.
const SUBQUERY_VALUES: f64 = 25.0;

#[derive(Clone, Copy)]
pub(super) struct Constraint<'a> {
    /// The condition that this is all of, so that a search by it need not test it again.
    pub whole_term: Option<&'a Expr>,
    pub key: &'a Expr,
    pub test: Test<'a>,
    pub rule: Rule,
}

pub(super) type Constraints<'a> = SmallVec<[Constraint<'a>; 4]>;

#[derive(Clone, Copy)]
pub(super) enum Test<'a> {
    Compare(Comparison, &'a Expr),
    List(&'a [Expr]),
    Select(&'a Arc<Subquery>),
}

/// Tells the registers of the source being read from those whose values are at hand.
#[derive(Clone, Copy)]
pub(super) enum Sides<'s> {
    Table(Registers),
    Sources(&'s [Source]),
}

impl<'s> Sides<'s> {
    pub(super) fn of(source: &'s Source) -> Self {
        match &source.kind {
            SourceKind::Table(table) => Self::Table(table.registers),
            _ => Self::Sources(std::slice::from_ref(source)),
        }
    }

    #[inline]
    pub(super) fn is_own(self, register: Register) -> bool {
        match self {
            Self::Table(registers) => registers.contains(register),
            Self::Sources(sources) => sources.iter().any(|source| source.owns(register)),
        }
    }

    /// Whether the expression reads the source, and whether it reads anything else.
    pub(super) fn read_by(self, expr: &Expr) -> (bool, bool) {
        let (mut reads_own, mut reads_other) = (false, false);
        expr.for_each_register(&mut |register| match self.is_own(register) {
            true => reads_own = true,
            false => reads_other = true,
        });
        (reads_own, reads_other)
    }

    fn is_key(self, expr: &Expr) -> bool {
        self.read_by(expr) == (true, false)
    }

    fn is_value(self, test: Test<'_>) -> bool {
        let is_known = |expr: &Expr| !self.read_by(expr).0;
        match test {
            Test::Compare(_, value) => is_known(value),
            Test::List(values) => values.iter().all(is_known),
            Test::Select(subquery) => !subquery.outer.iter().any(|&it| self.is_own(it)),
        }
    }

    /// Adds the constraints that follow from `term`.
    pub(super) fn collect<'a>(self, term: &'a Expr, found: &mut Constraints<'a>) {
        let Expr::Apply(operator, operands) = term else { return };
        if operands.iter().any(Expr::is_mixed_text) {
            return;
        }
        let mut add = |is_whole: bool, key: &'a Expr, test, rule| {
            if self.is_key(key) && self.is_value(test) {
                found.push(Constraint { whole_term: is_whole.then_some(term), key, test, rule });
            }
        };
        match (operator, &operands[..]) {
            (Operator::Compare(Comparison::NotEqual | Comparison::IsNot, _), _) => {}
            (&Operator::Compare(comparison, rule), [left, right]) => {
                let (key, test) = match (self.read_by(left), self.read_by(right)) {
                    ((true, false), (false, _)) => (left, Test::Compare(comparison, right)),
                    ((false, _), (true, false)) => {
                        (right, Test::Compare(comparison.mirrored(), left))
                    }
                    _ => return,
                };
                found.push(Constraint { whole_term: Some(term), key, test, rule });
            }
            (Operator::CompareRows(comparison, rules), [left, right, ..]) => {
                let is_less = matches!(comparison, Comparison::Less | Comparison::LessOrEqual);
                let first =
                    if is_less { Comparison::LessOrEqual } else { Comparison::GreaterOrEqual };
                add(false, left, Test::Compare(first, right), rules[0]);
                add(false, right, Test::Compare(first.mirrored(), left), rules[0]);
            }
            (&Operator::Between(low_rule, high_rule), [operand, low, high]) => {
                add(false, operand, Test::Compare(Comparison::GreaterOrEqual, low), low_rule);
                add(false, operand, Test::Compare(Comparison::LessOrEqual, high), high_rule);
                add(false, low, Test::Compare(Comparison::LessOrEqual, operand), low_rule);
                add(false, high, Test::Compare(Comparison::GreaterOrEqual, operand), high_rule);
            }
            (&Operator::InList(rule, _), [operand, list @ ..]) => {
                add(true, operand, Test::List(list), rule)
            }
            (Operator::InSelect(subquery), [first, rest @ ..]) => {
                add(rest.is_empty(), first, Test::Select(subquery), subquery.rules[0]);
            }
            (Operator::And, terms) => terms.iter().for_each(|term| self.collect(term, found)),
            _ => {}
        }
    }
}

impl Constraint<'_> {
    /// Whether a search on `key` finds just the rows that the comparison would accept. It doesn't
    /// if the comparison converts the key's values.
    #[inline]
    pub(super) fn suits(&self, key: &Key) -> bool {
        key.expr.is(self.key) && self.compares_like(key)
    }

    fn compares_like(&self, key: &Key) -> bool {
        let keeps_values = match self.rule.affinity {
            Affinity::Blob => true,
            Affinity::Text => key.affinity == Affinity::Text,
            _ => key.affinity.is_numeric(),
        };
        let seeks_null =
            matches!(self.test, Test::Compare(Comparison::Is, Expr::Constant(Value::Null)));
        seeks_null || (keeps_values && key.collation.is_none_or(|own| own == self.rule.collation))
    }

    /// How many values the key may have; `None` for a range.
    pub(super) fn value_count(&self) -> Option<f64> {
        match self.test {
            Test::Compare(Comparison::Equal | Comparison::Is, _) => Some(1.0),
            Test::Compare(..) => None,
            Test::List(values) => Some(values.len() as f64),
            Test::Select(_) => Some(SUBQUERY_VALUES),
        }
    }

    pub(super) fn is_single_value(&self) -> bool {
        matches!(self.test, Test::Compare(Comparison::Equal | Comparison::Is, _))
    }

    pub(super) fn is_constant(&self) -> bool {
        matches!(self.test, Test::Compare(_, Expr::Constant(_)))
    }

    /// Whether it only sweeps up the blobs that a column of texts may hold.
    pub(super) fn seeks_blobs_in_text(&self) -> bool {
        matches!(self.test, Test::Compare(_, Expr::Constant(Value::Blob(least))) if least.is_empty())
    }

    pub(super) fn finds_null(&self) -> bool {
        matches!(self.test, Test::Compare(Comparison::Is, _))
    }

    pub(super) fn is_lower_bound(&self) -> bool {
        matches!(self.test, Test::Compare(Comparison::Greater | Comparison::GreaterOrEqual, _))
    }

    pub(super) fn to_probe(self) -> Probe {
        let values = match self.test {
            Test::Compare(Comparison::Is, value) => ProbeValues::Is(value.clone()),
            Test::Compare(_, value) => ProbeValues::Equal(value.clone()),
            Test::List(values) => ProbeValues::List(values.to_vec()),
            Test::Select(subquery) => ProbeValues::Select(subquery.clone()),
        };
        Probe { values, rule: self.rule }
    }

    pub(super) fn to_bound(self) -> Option<Bound> {
        let Test::Compare(comparison, value) = self.test else { return None };
        let inclusive = matches!(comparison, Comparison::LessOrEqual | Comparison::GreaterOrEqual);
        Some(Bound { value: value.clone(), rule: self.rule, inclusive })
    }
}

/// Whether `term` being true makes `condition` true.
pub(super) fn implies(term: &Expr, condition: &Expr) -> bool {
    match (term, condition) {
        _ if term == condition => true,
        (Expr::Apply(Operator::Or, cases), _) if cases.iter().all(|it| implies(it, condition)) => {
            true
        }
        (Expr::Apply(Operator::HasTruth(true), operands), _)
            if implies(&operands[0], condition) =>
        {
            true
        }
        (Expr::Apply(Operator::Case, operands), _)
            if matches!(operands[..], [_, _, Expr::Constant(Value::Null | Value::Integer(0))])
                && implies(&operands[0], condition) =>
        {
            true
        }
        (_, Expr::Apply(Operator::Or, branches)) => {
            branches.iter().any(|branch| implies(term, branch))
        }
        (_, Expr::Apply(Operator::Compare(Comparison::IsNot, _), operands))
            if operands[1] == Expr::NULL =>
        {
            term.non_null_operands().iter().any(|operand| operand.is_null_with(&operands[0]))
                || term.is_null_with(&operands[0])
        }
        (
            Expr::Apply(Operator::Compare(a, a_rule), left),
            Expr::Apply(Operator::Compare(b, b_rule), right),
        ) => (a.mirrored(), a_rule) == (*b, b_rule) && left.iter().eq(right.iter().rev()),
        _ => false,
    }
}

/// A guess at the share of rows for which `term` holds.
pub(super) fn selectivity(term: &Expr) -> f64 {
    const EQUAL_TO_COLUMN: f64 = 1e-5;
    const EQUAL_TO_CONSTANT: f64 = 0.01;
    let Expr::Apply(operator, operands) = term else { return 0.5 };
    match operator {
        Operator::Compare(Comparison::Equal | Comparison::Is, _) => {
            let joins = operands.iter().all(|operand| operand.reads_any(|_| true));
            if joins { EQUAL_TO_COLUMN } else { EQUAL_TO_CONSTANT }
        }
        Operator::Compare(Comparison::NotEqual | Comparison::IsNot, _) => 0.9,
        Operator::Compare(..) => 0.25,
        Operator::InList(..) => (EQUAL_TO_CONSTANT * operands.len() as f64).min(0.25),
        Operator::Or => operands.iter().map(selectivity).sum::<f64>().min(0.9),
        _ => 0.5,
    }
}
