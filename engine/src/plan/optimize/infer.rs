//! Conditions that follow from those written, and that an index can serve where those can't.

use std::sync::Arc;

use super::{Grouping, Join, SourceKind};
use crate::function::{Dependency, Scalar, prefix};
use crate::plan::expression::{Call, Comparison, Operator};
use crate::plan::{Expr, Register};
use crate::value::{Affinity, Collation, Rule, Value};

fn is_fixed(operand: &Expr) -> bool {
    matches!(operand, Expr::Constant(_) | Expr::Parameter(_))
}

/// A comparison of one register with constants.
#[derive(Clone, Copy)]
pub(super) struct Restriction<'a> {
    pub register: Register,
    pub rule: Rule,
    operator: &'a Operator,
    operands: &'a [Expr],
}

impl<'a> Restriction<'a> {
    pub(super) fn of(term: &'a Expr) -> Option<Self> {
        let Expr::Apply(operator, operands) = term else { return None };
        let rule = match *operator {
            Operator::Compare(_, rule) | Operator::InList(rule, _) => rule,
            Operator::Between(low, high) if low == high => low,
            _ => return None,
        };
        let mut varying = operands.iter().filter(|operand| !is_fixed(operand));
        let (Some(&Expr::Register(register)), None) = (varying.next(), varying.next()) else {
            return None;
        };
        Some(Self { register, rule, operator, operands })
    }

    /// The same comparison of something else.
    pub(super) fn applied_to(self, other: &Expr) -> Expr {
        let operands = self.operands.iter().map(|it| if is_fixed(it) { it } else { other }.clone());
        Expr::Apply(self.operator.clone(), operands.collect())
    }
}

/// From `a = b` and a restriction of `a` by the same rule, that restriction of `b`.
pub(super) fn through_equalities<'a>(
    equalities: &'a [Expr],
    restrictions: impl Iterator<Item = &'a Expr> + Clone + 'a,
) -> impl Iterator<Item = Expr> + 'a {
    equalities.iter().flat_map(move |equality| {
        restrictions.clone().filter_map(Restriction::of).filter_map(move |known| {
            let Expr::Apply(Operator::Compare(Comparison::Equal, rule), sides) = equality else {
                return None;
            };
            let side = sides.iter().position(|it| *it == Expr::Register(known.register))?;
            let other = &sides[1 - side];
            (*rule == known.rule && matches!(other, Expr::Register(_)))
                .then(|| known.applied_to(other))
        })
    })
}

impl Grouping {
    /// The parts of HAVING that all rows of a group pass or fail together.
    pub(super) fn conditions_on_keys(&self) -> Vec<Expr> {
        let mut terms = Vec::new();
        self.having.iter().for_each(|having| having.clone().split_into(&mut terms));
        terms.retain(|term| {
            Restriction::of(term).is_some_and(|Restriction { register, rule, .. }| {
                let mut keys = self.keys.iter();
                keys.any(|key| {
                    key.expr == Expr::Register(register) && key.collation == rule.collation
                })
            })
        });
        terms
    }
}

impl Join {
    /// For each LIKE or GLOB on a text column with a fitting index, adds where its matches lie.
    pub(super) fn add_pattern_ranges(&mut self) {
        let ranges = Vec::from_iter(self.terms.iter().filter_map(|term| self.pattern_range(term)));
        self.terms.extend(ranges);
    }

    fn pattern_range(&self, term: &Expr) -> Option<Expr> {
        let Expr::Apply(Operator::Call(call), operands) = term else { return None };
        let (collation, start, end): (_, prefix::Bound, prefix::Bound) = match call.name.as_str() {
            "glob" => (Collation::Binary, prefix::start::<true>, prefix::end::<true>),
            "like" => (Collation::NoCase, prefix::start::<false>, prefix::end::<false>),
            _ => return None,
        };
        let [pattern, column @ Expr::Register(_), escape @ ..] = &operands[..] else { return None };
        let has_prefix = match pattern {
            Expr::Constant(Value::Text(text)) => {
                !text.first().is_none_or(|it| b"%_*?[".contains(it))
            }
            other => matches!(other, Expr::Parameter(_)),
        };
        let is_indexed = self.sources.iter().any(|source| {
            let SourceKind::Table(table) = &source.kind else { return false };
            let mut keys = table.trees().flat_map(|tree| &tree.keys);
            keys.any(|key| key.affinity == Affinity::Text && key.is(column, collation))
        });
        let is_built_in = matches!(call.function, Scalar::BuiltIn(_));
        if !(has_prefix && is_indexed && is_built_in && escape.iter().all(is_fixed)) {
            return None;
        }
        let bound = |name: &str, function| {
            let call = Call {
                name: format!("{}_{name}", call.name).into(),
                function: Scalar::BuiltIn(function),
                dependency: Dependency::Pure,
                collation: Collation::Binary,
                pure_place: None,
                loses_subtype: false,
            };
            Operator::Call(Arc::new(call))
                .of(Vec::from_iter([pattern].into_iter().chain(escape).cloned()))
        };
        let rule = Rule { affinity: Affinity::Blob, collation };
        let compared = |how, with| Operator::Compare(how, rule).of([column.clone(), with]);
        let texts = [
            compared(Comparison::GreaterOrEqual, bound("start", start)),
            compared(Comparison::Less, bound("end", end)),
        ];
        // A blob is matched as text, and is sorted after all texts.
        let blobs = compared(Comparison::GreaterOrEqual, Expr::Constant(Value::Blob(Vec::new())));
        Some(Operator::Or.of([Operator::And.of(texts), blobs]))
    }
}
