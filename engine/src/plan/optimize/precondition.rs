//! Conditions that can be tested before any row is read.
//!
//! No row meets `kind = ? AND kind < 3` unless `? < 3`. That comes up where a query's conditions meet
//! those of a view.

use super::Join;
use crate::plan::expression::Operator;
use crate::plan::{Expr, Register};
use crate::value::{Affinity, Rule, Value};

/// Each pair of conditions is looked at, so longer lists are left alone.
const MOST_TERMS: usize = 64;

/// A column that a condition equates with one value.
struct Pinned<'e> {
    register: Register,
    value: &'e Expr,
    rule: Rule,
}

/// Whether it has one value throughout a run, and can't fail.
fn is_plain(expr: &Expr) -> bool {
    match expr {
        Expr::Constant(_) | Expr::Parameter(_) => true,
        Expr::Apply(Operator::Coalesce, operands) => operands.iter().all(is_plain),
        _ => false,
    }
}

fn may_be_number(expr: &Expr) -> bool {
    !matches!(expr, Expr::Constant(Value::Null | Value::Text(_) | Value::Blob(_)))
}

impl<'e> Pinned<'e> {
    fn by(term: &'e Expr) -> Option<Self> {
        let (register, value, rule) = term.equalities().find(|(_, value, _)| is_plain(value))?;
        Some(Self { register, value, rule })
    }

    /// Whether `term` is about the column alone, and can't tell its value from the one that it equals.
    fn settles(&self, term: &Expr) -> bool {
        let Expr::Apply(operator, operands) = term else { return false };
        let is_own = |operand: &Expr| matches!(operand, Expr::Register(it) if *it == self.register);
        let is_text = self.rule.affinity == Affinity::Text;
        match (operator, &operands[..]) {
            (Operator::And | Operator::Or | Operator::Not, _) => {
                operands.iter().all(|operand| self.settles(operand))
            }
            (Operator::Compare(_, rule) | Operator::InList(rule, _), _) => {
                // Two numbers are compared as numbers, even where the column's text would be.
                let compares_alike = |other: &Expr| {
                    *rule == self.rule
                        && !(is_text && may_be_number(self.value) && may_be_number(other))
                };
                let is_known = |other: &Expr| {
                    *other == Expr::NULL || (is_plain(other) && compares_alike(other))
                };
                operands.iter().filter(|operand| is_own(operand)).count() == 1
                    && operands.iter().all(|operand| is_own(operand) || is_known(operand))
            }
            (Operator::Call(call), [pattern, text]) => {
                is_own(text)
                    && is_text
                    && self.rule.collation.is_binary()
                    && is_plain(pattern)
                    && call.is_pattern_match()
            }
            _ => false,
        }
    }
}

impl Join {
    /// Conditions without a column that hold if it has any row.
    pub(super) fn preconditions(&self) -> Vec<Expr> {
        let mut found = Vec::new();
        if self.terms.len() > MOST_TERMS {
            return found;
        }
        for equation in &self.terms {
            let Some(pinned) = Pinned::by(equation) else { continue };
            let holds_text = || self.affinity_of(pinned.register) == Some(Affinity::Text);
            for term in self.terms.iter().filter(|&term| !std::ptr::eq(term, equation)) {
                if pinned.settles(term) && (pinned.rule.affinity != Affinity::Text || holds_text())
                {
                    found.push(term.substituted(&|_| Some(pinned.value)));
                }
            }
        }
        found
    }
}
