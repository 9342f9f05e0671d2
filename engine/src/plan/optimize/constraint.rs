//! Conditions seen as constraints on a key: `key = value`, `key < value`, `key IN (…)`.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Key, Source, SourceKind};
use crate::plan::expression::{Comparison, Operator, Subquery};
use crate::plan::node::{Bound, Node, Probe, ProbeValues};
use crate::plan::{Expr, Register, Registers};
use crate::value::{Rule, Value};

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
    /// An OR, each of whose branches equates the key with values.
    Branches(&'a Expr),
    /// One column of its rows.
    Select(&'a Arc<Subquery>, usize),
    NotNull,
    /// Stands for a key column that a search skips.
    Any,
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
            Test::Select(subquery, _) => !subquery.outer.iter().any(|&it| self.is_own(it)),
            Test::Branches(_) | Test::NotNull | Test::Any => true,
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
            (&Operator::Compare(Comparison::IsNot, rule), [key, Expr::Constant(Value::Null)]) => {
                add(true, key, Test::NotNull, rule)
            }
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
            (Operator::InSelect(subquery), keys) => {
                for (column, (key, &rule)) in keys.iter().zip(&subquery.rules).enumerate() {
                    add(keys.len() == 1, key, Test::Select(subquery, column), rule);
                }
            }
            (Operator::And, terms) => terms.iter().for_each(|term| self.collect(term, found)),
            (Operator::Or, branches) => found.extend(self.common_constraints(term, branches)),
            _ => {}
        }
    }

    /// The constraints that follow from each of the `branches` of an OR.
    fn common_constraints<'a>(self, term: &'a Expr, branches: &'a [Expr]) -> Constraints<'a> {
        let (mut common, mut found) = (Constraints::new(), Constraints::new());
        for (position, branch) in branches.iter().enumerate() {
            found.clear();
            self.collect(branch, &mut found);
            let is_all_of_it =
                |it: &Constraint<'_>| it.whole_term.is_some_and(|it| std::ptr::eq(it, branch));
            let is_list = |it: &Constraint<'_>| is_all_of_it(it) && it.is_list();
            let as_list = |it: &Constraint<'a>| Constraint {
                whole_term: Some(term),
                test: Test::Branches(term),
                ..*it
            };
            if position == 0 {
                common.extend(found.iter().filter(|it| is_list(it)).map(as_list));
                let bounds = found.iter().filter(|it| matches!(it.test, Test::Compare(..)));
                common.extend(bounds.map(|it| Constraint { whole_term: None, ..*it }));
                continue;
            }
            common.retain(|known| {
                let mut same_key =
                    found.iter().filter(|it| it.rule == known.rule && it.key == known.key);
                let wider = match known.test {
                    Test::Branches(_) => same_key.any(is_list).then_some(known.test),
                    _ => same_key.find_map(|it| known.test.or(it.test)),
                };
                wider.map(|test| known.test = test).is_some()
            });
        }
        common
    }
}

impl Test<'_> {
    /// A comparison that holds if either of two with the same value does.
    fn or(self, other: Self) -> Option<Self> {
        use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual};
        let (Self::Compare(one, value), Self::Compare(other, same)) = (self, other) else {
            return None;
        };
        let both = match (one, other) {
            _ if value != same || value.is_volatile() => return None,
            _ if one == other => one,
            (Equal | Greater | GreaterOrEqual, Equal | Greater | GreaterOrEqual) => GreaterOrEqual,
            (Equal | Less | LessOrEqual, Equal | Less | LessOrEqual) => LessOrEqual,
            _ => return None,
        };
        Some(Self::Compare(both, value))
    }
}

/// Visits the values that a term of [`Test::Branches`] equates `key` with.
fn for_each_value<'a>(term: &'a Expr, key: &Expr, visit: &mut impl FnMut(&'a Expr)) {
    let Expr::Apply(operator, operands) = term else { return };
    match operator {
        Operator::Or => operands.iter().for_each(|branch| for_each_value(branch, key, visit)),
        Operator::InList(..) => operands[1..].iter().for_each(visit),
        _ => visit(&operands[usize::from(operands[0] == *key)]),
    }
}

impl<'a> Constraint<'a> {
    /// That of a key column which a search skips.
    pub(super) fn any(key: &'a Key) -> Self {
        Self { whole_term: None, key: &key.expr, test: Test::Any, rule: Rule::default() }
    }

    fn is_list(&self) -> bool {
        matches!(self.test, Test::Compare(Comparison::Equal, _) | Test::List(_) | Test::Branches(_))
    }

    pub(super) fn subquery(&self) -> Option<&'a Arc<Subquery>> {
        if let Test::Select(subquery, _) = self.test { Some(subquery) } else { None }
    }

    /// Whether a search on `key` finds just the rows that the comparison would accept. It doesn't
    /// if the comparison converts the key's values.
    #[inline]
    pub(super) fn suits(&self, key: &Key) -> bool {
        key.expr.is(self.key) && self.compares_like(key)
    }

    fn compares_like(&self, key: &Key) -> bool {
        match self.test {
            _ if self.seeks_null() => true,
            Test::NotNull => key.collation.is_some(),
            _ => {
                self.rule.keeps_values_of(key.affinity)
                    && key.collation.is_none_or(|own| own == self.rule.collation)
            }
        }
    }

    /// How many values the key may have; `None` for a range.
    pub(super) fn value_count(&self) -> Option<f64> {
        match self.test {
            Test::Compare(Comparison::Equal | Comparison::Is, _) | Test::Any => Some(1.0),
            Test::Compare(..) | Test::NotNull => None,
            Test::Branches(term) => {
                let mut count = 0.0;
                for_each_value(term, self.key, &mut |_| count += 1.0);
                Some(count)
            }
            Test::List(values) => Some(values.len() as f64),
            Test::Select(subquery, _) => Some(match &subquery.root {
                Node::Values(values) => values.rows.len() as f64,
                _ => SUBQUERY_VALUES,
            }),
        }
    }

    pub(super) fn is_single_value(&self) -> bool {
        matches!(self.test, Test::Compare(Comparison::Equal | Comparison::Is, _))
    }

    /// Whether its values read no register.
    pub(super) fn is_fixed(&self) -> bool {
        match self.test {
            Test::Compare(_, value) => value.is_fixed(),
            Test::List(values) => values.iter().all(Expr::is_fixed),
            Test::Branches(term) => {
                let mut is_fixed = true;
                for_each_value(term, self.key, &mut |value| is_fixed &= value.is_fixed());
                is_fixed
            }
            Test::Select(subquery, _) => subquery.outer.is_empty(),
            Test::NotNull | Test::Any => true,
        }
    }

    pub(super) fn is_constant(&self) -> bool {
        matches!(self.test, Test::Compare(_, Expr::Constant(_)))
    }

    /// Whether it only sweeps up the blobs that a column of texts may hold.
    pub(super) fn seeks_blobs_in_text(&self) -> bool {
        matches!(self.test, Test::Compare(_, Expr::Constant(Value::Blob(least))) if least.is_empty())
    }

    pub(super) fn seeks_null(&self) -> bool {
        matches!(self.test, Test::Compare(Comparison::Is, Expr::Constant(Value::Null)))
    }

    pub(super) fn finds_null(&self) -> bool {
        matches!(self.test, Test::Compare(Comparison::Is, _) | Test::Any)
    }

    pub(super) fn is_lower_bound(&self) -> bool {
        matches!(self.test, Test::Compare(Comparison::Greater | Comparison::GreaterOrEqual, _))
    }

    pub(super) fn as_probe(&self) -> Probe {
        let values = match self.test {
            Test::Compare(Comparison::Is, value) => ProbeValues::Is(value.clone()),
            Test::Compare(_, value) => ProbeValues::Equal(value.clone()),
            Test::List(values) => ProbeValues::List(values.to_vec()),
            Test::Branches(term) => {
                let mut values = Vec::new();
                for_each_value(term, self.key, &mut |value| values.push(value.clone()));
                ProbeValues::List(values)
            }
            Test::Select(subquery, column) => ProbeValues::Select(subquery.clone(), column),
            Test::Any => ProbeValues::Any,
            Test::NotNull => unreachable!("it is a range"),
        };
        Probe { values, rule: self.rule }
    }

    /// `keys` start with its own. A comparison of rows among the `filters` may narrow the bound.
    #[inline(never)]
    pub(super) fn as_bound(
        &self,
        keys: &[Key],
        filters: &[Expr],
        sides: Sides<'_>,
    ) -> Option<Box<Bound>> {
        let Test::Compare(comparison, value) = self.test else { return None };
        let inclusive = matches!(comparison, Comparison::LessOrEqual | Comparison::GreaterOrEqual);
        let further = |filter: &Expr| {
            let Expr::Apply(Operator::CompareRows(written, rules), operands) = filter else {
                return None;
            };
            let is_less = matches!(written, Comparison::Less | Comparison::LessOrEqual);
            let own = usize::from(is_less == self.is_lower_bound());
            let mut pairs =
                operands.chunks(2).map(|pair| (&pair[own], &pair[1 - own])).zip(&**rules);
            let first = pairs.next().filter(|_| inclusive)?;
            let rest = pairs.zip(&keys[1..]).map_while(|(((key, value), &rule), column)| {
                let is_usable = Self { rule, ..*self }.compares_like(column)
                    && column.expr.is(key)
                    && column.descending == keys[0].descending
                    && !(sides.read_by(value).0 || value.is_volatile() || value.is_mixed_text());
                is_usable.then(|| (value.clone(), rule))
            });
            (first == ((self.key, value), &self.rule)).then(|| rest.collect())
        };
        let further = filters.iter().find_map(further).unwrap_or_default();
        Some(Box::new(Bound { value: value.clone(), rule: self.rule, inclusive, further }))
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

/// A guess at the share of so many rows for which `term` holds.
pub(super) fn selectivity(term: &Expr, row_count: f64) -> f64 {
    const ROWS_EQUAL_TO_COLUMN: f64 = 10.0;
    const EQUAL_TO_CONSTANT: f64 = 0.01;
    let Expr::Apply(operator, operands) = term else { return 0.5 };
    match operator {
        Operator::Compare(Comparison::Equal | Comparison::Is, _) => {
            let joins = operands.iter().all(|operand| operand.reads_any(|_| true));
            if joins { (ROWS_EQUAL_TO_COLUMN / row_count).min(0.25) } else { EQUAL_TO_CONSTANT }
        }
        Operator::Compare(Comparison::NotEqual | Comparison::IsNot, _) => 0.9,
        Operator::Compare(..) => 0.25,
        Operator::InList(..) => (EQUAL_TO_CONSTANT * operands.len() as f64).min(0.25),
        Operator::Or => operands.iter().map(|it| selectivity(it, row_count)).sum::<f64>().min(0.9),
        _ => 0.5,
    }
}
