//! Evaluating the expressions whose value is true, false or NULL.

use std::cmp::Ordering;

use super::expression::Operand;
use super::{Context, Frame};
use crate::plan::Expr;
use crate::plan::expression::{Comparison, Operator};
use crate::value::Rule;
use crate::value::key::KeySet;
use crate::{Result, Value, ValueRef};

/// SQL's three truth values; `None` is NULL.
pub(super) type Truth = Option<bool>;

#[inline(always)]
fn compare(comparison: Comparison, rule: Rule, left: ValueRef<'_>, right: ValueRef<'_>) -> Truth {
    match (rule.compare(left, right), comparison) {
        (Some(ordering), _) => Some(comparison.accepts(ordering)),
        (None, Comparison::Is) => Some(left.is_null() && right.is_null()),
        (None, Comparison::IsNot) => Some(!left.is_null() || !right.is_null()),
        (None, _) => None,
    }
}

impl Frame {
    pub(crate) fn is_true(&mut self, expr: &Expr, context: &mut Context<'_>) -> Result<bool> {
        self.has_truth(expr, true, context)
    }

    pub(crate) fn is_false(&mut self, expr: &Expr, context: &mut Context<'_>) -> Result<bool> {
        self.has_truth(expr, false, context)
    }

    #[inline(always)]
    pub(super) fn all_true(
        &mut self,
        conditions: &[Expr],
        context: &mut Context<'_>,
    ) -> Result<bool> {
        for condition in conditions {
            let holds = match self.compare_leaves(condition, context) {
                Some(truth) => truth == Some(true),
                None => self.is_true(condition, context)?,
            };
            if !holds {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The commonest condition, a comparison of a column with a leaf, by a short way.
    #[inline(never)]
    fn compare_leaves(&self, condition: &Expr, context: &Context<'_>) -> Option<Truth> {
        let Expr::Apply(Operator::Compare(comparison, rule), operands) = condition else {
            return None;
        };
        let [left, right] = &operands[..] else { return None };
        let Expr::Register(left) = left else { return None };
        let (left, right) = (&self[*left], self.leaf(right, context)?);
        if let (Value::Integer(left), Value::Integer(right)) = (left, right) {
            return Some(Some(comparison.accepts(left.cmp(right))));
        }
        Some(compare(*comparison, *rule, left.as_ref(), right.as_ref()))
    }

    /// Whether a condition is exactly `wanted`, evaluating no more of it than it takes to tell.
    pub(super) fn has_truth(
        &mut self,
        expr: &Expr,
        wanted: bool,
        context: &mut Context<'_>,
    ) -> Result<bool> {
        match expr {
            Expr::Apply(Operator::Compare(comparison, rule), operands) => {
                Ok(self.comparison(*comparison, *rule, operands, context)? == Some(wanted))
            }
            Expr::Apply(Operator::Not, operands) => self.has_truth(&operands[0], !wanted, context),
            Expr::Apply(operator @ (Operator::And | Operator::Or), operands) => {
                let needs_all = matches!(operator, Operator::And) == wanted;
                for operand in operands {
                    if self.has_truth(operand, wanted, context)? != needs_all {
                        return Ok(!needs_all);
                    }
                }
                Ok(needs_all)
            }
            Expr::Apply(Operator::Between(low, high), operands) => {
                Ok(self.between::<true>([*low, *high], operands, context)? == Some(wanted))
            }
            _ => Ok(self.truth(expr, context)? == Some(wanted)),
        }
    }

    #[inline(never)]
    pub(super) fn truth(&mut self, expr: &Expr, context: &mut Context<'_>) -> Result<Truth> {
        Ok(match self.operand(expr, context)?.get(self) {
            ValueRef::Blob(blob) => {
                ValueRef::Blob(&context.schema.encoding().decode(blob)).to_truth()
            }
            value => value.to_truth(),
        })
    }

    #[inline(never)]
    pub(super) fn comparison(
        &mut self,
        comparison: Comparison,
        rule: Rule,
        operands: &[Expr],
        context: &mut Context<'_>,
    ) -> Result<Truth> {
        let left = self.operand(&operands[0], context)?;
        let right = self.operand(&operands[1], context)?;
        Ok(compare(comparison, rule, left.get(self), right.get(self)))
    }

    /// AND or OR as a value. Like SQLite, it then skips only subqueries once the result is known.
    #[inline(never)]
    pub(super) fn connective(
        &mut self,
        decisive: bool,
        operands: &[Expr],
        context: &mut Context<'_>,
    ) -> Result<Truth> {
        let mut result = Some(!decisive);
        for operand in operands {
            if result != Some(decisive) {
                let truth = self.truth(operand, context)?;
                result = if truth == Some(!decisive) { result } else { truth };
            } else if !operand.has_subquery() {
                self.truth(operand, context)?;
            }
        }
        Ok(result)
    }

    #[inline(never)]
    pub(super) fn compare_rows(
        &mut self,
        comparison: Comparison,
        rules: &[Rule],
        operands: &[Expr],
        context: &mut Context<'_>,
    ) -> Result<Truth> {
        for (rule, pair) in rules.iter().zip(operands.chunks_exact(2)) {
            let left = self.operand(&pair[0], context)?;
            let right = self.operand(&pair[1], context)?;
            match rule.compare(left.get(self), right.get(self)) {
                Some(Ordering::Equal) => {}
                decided => return Ok(decided.map(|ordering| comparison.accepts(ordering))),
            }
        }
        Ok(Some(comparison.accepts(Ordering::Equal)))
    }

    /// Like SQLite, it skips the upper bound only as a condition, and not as a value.
    #[inline(never)]
    pub(super) fn between<const IS_CONDITION: bool>(
        &mut self,
        rules: [Rule; 2],
        operands: &[Expr],
        context: &mut Context<'_>,
    ) -> Result<Truth> {
        let value = self.operand(&operands[0], context)?;
        let mut result = Some(true);
        for ((rule, bound), outside) in
            rules.iter().zip(&operands[1..]).zip([Ordering::Less, Ordering::Greater])
        {
            let bound = self.operand(bound, context)?;
            match rule.compare(value.get(self), bound.get(self)) {
                Some(ordering) if ordering == outside && IS_CONDITION => return Ok(Some(false)),
                Some(ordering) if ordering == outside => result = Some(false),
                Some(_) => {}
                None => result = result.filter(|holds| !holds),
            }
        }
        Ok(result)
    }

    #[inline(never)]
    pub(super) fn in_list(
        &mut self,
        rule: Rule,
        keys: Option<&KeySet>,
        operands: &[Expr],
        context: &mut Context<'_>,
    ) -> Result<Truth> {
        let value = self.operand(&operands[0], context)?;
        if let Some(keys) = keys {
            return Ok(self.in_keys(rule, keys, &value));
        }
        let mut result = Some(false);
        for item in &operands[1..] {
            let item = self.operand(item, context)?;
            match rule.compare(value.get(self), item.get(self)) {
                Some(Ordering::Equal) => return Ok(Some(true)),
                Some(_) => {}
                None => result = None,
            }
        }
        Ok(result)
    }

    fn in_keys(&mut self, rule: Rule, keys: &KeySet, value: &Operand<'_>) -> Truth {
        let mut key = std::mem::take(&mut self.scratch);
        let mut has = |value: ValueRef<'_>| {
            key.clear();
            rule.append_key(value, &mut key);
            keys.find(&key).is_some()
        };
        let result = match value.get(self) {
            ValueRef::Null => None,
            value if has(value) => Some(true),
            _ => (!has(ValueRef::Null)).then_some(false),
        };
        self.scratch = key;
        result
    }
}
