//! Evaluating expressions.
//!
//! Columns, constants and parameters are never copied to be looked at: they become an [`Operand`],
//! which is borrowed only once all of an operator's operands have been evaluated. Each operator has
//! a function of its own, to keep the recursion's frames small.

use std::cmp::Ordering;

use super::condition::Truth;
use super::frame::with_slice;
use super::{Context, Frame};
use crate::function::{Scalar, text_before_nul};
use crate::limits::LengthLimit;
use crate::plan::expression::{Call, Operator};
use crate::plan::{Expr, Register};
use crate::sql::ast::RaiseKind;
use crate::value::arithmetic::Arithmetic;
use crate::value::{Affinity, Rule, TextEncoding};
use crate::{Error, ErrorCode, Result, Value, ValueRef};

/// An evaluated expression that doesn't borrow the frame.
pub(super) enum Operand<'e> {
    Register(Register),
    Borrowed(&'e Value),
    Owned(Value),
}

impl Operand<'_> {
    pub(super) const NULL: Self = Self::Borrowed(&Value::Null);

    #[inline]
    pub(super) fn get<'a>(&'a self, frame: &'a Frame) -> ValueRef<'a> {
        match self {
            Self::Register(register) => &frame[*register],
            Self::Borrowed(value) => *value,
            Self::Owned(value) => value,
        }
        .as_ref()
    }

    #[inline]
    pub(super) fn into_value(self, frame: &Frame) -> Value {
        match self {
            Self::Owned(value) => value,
            other => other.get(frame).into(),
        }
    }
}

#[inline]
fn truth_value(truth: Truth) -> Value {
    truth.map_or(Value::Null, |truth| Value::Integer(truth.into()))
}

impl Frame {
    pub(crate) fn evaluate(&mut self, expr: &Expr, context: &mut Context<'_>) -> Result<Value> {
        match expr {
            Expr::Apply(operator, operands) => self.apply(operator, operands, context),
            leaf => Ok(self.operand(leaf, context)?.into_value(self)),
        }
    }

    /// The value of an expression that takes no evaluation.
    #[inline(always)]
    pub(super) fn leaf<'a>(&'a self, expr: &'a Expr, context: &Context<'a>) -> Option<&'a Value> {
        match expr {
            Expr::Register(register) => Some(&self[*register]),
            Expr::Constant(value) => Some(value),
            Expr::Parameter(position) => context.parameters.get(*position),
            Expr::Apply(..) => None,
        }
    }

    /// Evaluates into a register, reusing its buffer.
    #[inline(always)]
    pub(super) fn evaluate_into(
        &mut self,
        expr: &Expr,
        target: Register,
        context: &mut Context<'_>,
    ) -> Result<()> {
        match expr {
            Expr::Register(register) => self.copy(*register, target),
            Expr::Constant(value) => self[target].assign(value.as_ref()),
            Expr::Parameter(position) => {
                let value = context.parameters.get(*position);
                self[target].assign(value.map_or(ValueRef::Null, Value::as_ref));
            }
            Expr::Apply(operator, operands) => {
                self[target] = self.apply(operator, operands, context)?;
            }
        }
        Ok(())
    }

    /// Evaluates the fields of a row into their registers. The limit on length is for all together.
    #[inline(always)]
    pub(super) fn evaluate_row<'e>(
        &mut self,
        fields: impl Iterator<Item = (&'e Expr, Register)>,
        context: &mut Context<'_>,
    ) -> Result<()> {
        let mut room = LengthLimit::MAX;
        for (expr, target) in fields {
            if let Expr::Apply(operator, operands) = expr {
                self[target] = self.apply_within(operator, operands, &mut room, context)?;
            } else {
                room.spend(self.leaf(expr, context).map_or(0, Value::size_bytes))?;
                self.evaluate_into(expr, target, context)?;
            }
        }
        Ok(())
    }

    /// As [`Self::evaluate_row`], for a row that has no registers.
    pub(super) fn row_values(
        &mut self,
        fields: &[Expr],
        context: &mut Context<'_>,
    ) -> Result<Vec<Value>> {
        let mut room = LengthLimit::MAX;
        let value = |expr: &Expr| match expr {
            Expr::Apply(operator, operands) => {
                self.apply_within(operator, operands, &mut room, context)
            }
            leaf => {
                room.spend(self.leaf(leaf, context).map_or(0, Value::size_bytes))?;
                self.evaluate(leaf, context)
            }
        };
        fields.iter().map(value).collect()
    }

    /// The operators that make long values are told how much `room` their row has left.
    #[inline(always)]
    fn apply_within(
        &mut self,
        operator: &Operator,
        operands: &[Expr],
        room: &mut LengthLimit,
        context: &mut Context<'_>,
    ) -> Result<Value> {
        let value = match operator {
            Operator::Concatenate => self.concatenate(operands, *room, context),
            Operator::Call(call) => self.call(call, operands, *room, context),
            _ => self.apply(operator, operands, context),
        }?;
        room.spend(value.size_bytes()).map(|()| value)
    }

    #[inline]
    pub(super) fn operand<'e, 'c: 'e>(
        &mut self,
        expr: &'e Expr,
        context: &mut Context<'c>,
    ) -> Result<Operand<'e>> {
        Ok(match expr {
            Expr::Register(register) => Operand::Register(*register),
            Expr::Constant(value) => Operand::Borrowed(value),
            Expr::Parameter(position) => {
                context.parameters.get(*position).map_or(Operand::NULL, Operand::Borrowed)
            }
            Expr::Apply(operator, operands) => {
                Operand::Owned(self.apply(operator, operands, context)?)
            }
        })
    }

    /// Evaluates all of `exprs`, and lends their values to `work`.
    #[inline]
    pub(super) fn with_values<T>(
        &mut self,
        exprs: &[Expr],
        context: &mut Context<'_>,
        work: impl FnOnce(&[ValueRef<'_>], &Context<'_>) -> Result<T>,
    ) -> Result<T> {
        if let [only] = exprs {
            return work(&[self.operand(only, context)?.get(self)], context);
        }
        let mut few = [Operand::NULL; 3];
        let mut many = Vec::new();
        let operands = few.get_mut(..exprs.len()).unwrap_or_else(|| {
            many.resize_with(exprs.len(), || Operand::NULL);
            &mut many
        });
        for (operand, expr) in operands.iter_mut().zip(exprs) {
            *operand = self.operand(expr, context)?;
        }
        with_slice(operands.iter().map(|operand| operand.get(self)), |values| work(values, context))
    }

    fn apply(
        &mut self,
        operator: &Operator,
        operands: &[Expr],
        context: &mut Context<'_>,
    ) -> Result<Value> {
        let truth = match operator {
            Operator::Arithmetic(operator) => return self.arithmetic(*operator, operands, context),
            Operator::NoteSubtype(flag) => return self.note_subtype(&operands[0], *flag, context),
            Operator::Plus(_)
            | Operator::WithSubtype
            | Operator::BitNot
            | Operator::Cast(_)
            | Operator::DecodeBlob => {
                return self.unary(operator, &operands[0], context);
            }
            Operator::Concatenate => return self.concatenate(operands, LengthLimit::MAX, context),
            Operator::Coalesce => return self.coalesce(operands, context),
            Operator::Case => {
                let branch = self.case_branch(operands, context)?;
                return self.evaluate(branch, context);
            }
            Operator::Switch(rules) => {
                let branch = self.switch_branch(rules, operands, context)?;
                return self.evaluate(branch, context);
            }
            Operator::Call(call) => return self.call(call, operands, LengthLimit::MAX, context),
            Operator::Raise(kind) => return self.raise(*kind, operands, context),
            Operator::Invalid(error) => return Err(Error::clone(error)),
            Operator::Scalar(subquery, column) => {
                return self.scalar_subquery(subquery, *column, context);
            }
            Operator::Compare(comparison, rule) => {
                self.comparison(*comparison, *rule, operands, context)
            }
            Operator::Not => {
                self.truth(&operands[0], context).map(|truth| truth.map(|truth| !truth))
            }
            Operator::HasTruth(wanted) => self.has_truth(&operands[0], *wanted, context).map(Some),
            Operator::CompareRows(comparison, rules) => {
                self.compare_rows(*comparison, rules, operands, context)
            }
            Operator::Between(low, high) => self.between::<false>([*low, *high], operands, context),
            Operator::InList(rule, keys) => self.in_list(*rule, keys.as_deref(), operands, context),
            Operator::And => self.connective(false, operands, context),
            Operator::Or => self.connective(true, operands, context),
            Operator::Exists(subquery) => self.first_row(subquery, context).map(Some),
            Operator::InSelect(subquery) => self.in_select(subquery, operands, context),
        };
        truth.map(truth_value)
    }

    #[inline(never)]
    fn unary(
        &mut self,
        operator: &Operator,
        operand: &Expr,
        context: &mut Context<'_>,
    ) -> Result<Value> {
        let operand = self.operand(operand, context)?;
        self.convert(operator, operand, context)
    }

    #[inline]
    pub(super) fn convert(
        &self,
        operator: &Operator,
        operand: Operand<'_>,
        context: &Context<'_>,
    ) -> Result<Value> {
        let encoding = context.schema.encoding();
        Ok(match (operator, operand.get(self)) {
            (_, ValueRef::Null) => Value::Null,
            (Operator::DecodeBlob, ValueRef::Blob(blob)) => {
                Value::Blob(encoding.decode(blob).into())
            }
            (Operator::Cast(Affinity::Blob), ValueRef::Blob(_))
            | (Operator::Cast(Affinity::Text), ValueRef::Text(_)) => operand.into_value(self),
            (Operator::Cast(Affinity::Blob), value) => {
                let text = value.to_text();
                LengthLimit::MAX.check(encoding.encoded_length(&text))?;
                Value::Blob(encoding.encode(&text).into())
            }
            (Operator::BitNot, value) => Value::Integer(!value.to_integer()),
            (Operator::Cast(affinity), value) => value.cast(*affinity),
            _ => operand.into_value(self),
        })
    }

    #[inline(never)]
    fn arithmetic(
        &mut self,
        operator: Arithmetic,
        operands: &[Expr],
        context: &mut Context<'_>,
    ) -> Result<Value> {
        if let [left, right] = operands
            && let (Some(left), Some(right)) = (self.leaf(left, context), self.leaf(right, context))
        {
            return Ok(operator.apply(left.as_ref(), right.as_ref()));
        }
        let left = self.operand(&operands[0], context)?;
        let right = self.operand(&operands[1], context)?;
        Ok(operator.apply(left.get(self), right.get(self)))
    }

    #[inline(never)]
    fn concatenate(
        &mut self,
        operands: &[Expr],
        room: LengthLimit,
        context: &mut Context<'_>,
    ) -> Result<Value> {
        let left = self.operand(&operands[0], context)?;
        let right = self.operand(&operands[1], context)?;
        if left.get(self).is_null() || right.get(self).is_null() {
            return Ok(Value::Null);
        }
        let (limit, encoding) =
            (room.min(context.allowance.length_limit()), context.schema.encoding());
        if encoding != TextEncoding::Utf8 {
            return limit.admit(encoding.concatenate([left.get(self), right.get(self)]));
        }
        let tail = right.get(self).to_text();
        let mut text = Vec::new();
        if let Operand::Owned(Value::Text(head)) = left {
            text = head;
        } else {
            let head = left.get(self).to_text();
            limit.reserve(&mut text, head.len() + tail.len())?;
            text.extend_from_slice(&head);
        }
        limit.append(&mut text, &tail)?;
        Ok(Value::Text(text))
    }

    #[inline(never)]
    fn coalesce(&mut self, operands: &[Expr], context: &mut Context<'_>) -> Result<Value> {
        for operand in operands {
            let value = self.evaluate(operand, context)?;
            if !value.is_null() {
                return Ok(value);
            }
        }
        Ok(Value::Null)
    }

    #[inline(never)]
    pub(super) fn case_branch<'e>(
        &mut self,
        operands: &'e [Expr],
        context: &mut Context<'_>,
    ) -> Result<&'e Expr> {
        for branch in operands.chunks_exact(2) {
            if self.is_true(&branch[0], context)? {
                return Ok(&branch[1]);
            }
        }
        Ok(&operands[operands.len() - 1])
    }

    #[inline(never)]
    pub(super) fn switch_branch<'e>(
        &mut self,
        rules: &[Rule],
        operands: &'e [Expr],
        context: &mut Context<'_>,
    ) -> Result<&'e Expr> {
        let subject = self.operand(&operands[0], context)?;
        for (rule, branch) in rules.iter().zip(operands[1..].chunks_exact(2)) {
            let candidate = self.operand(&branch[0], context)?;
            if rule.compare(subject.get(self), candidate.get(self)) == Some(Ordering::Equal) {
                return Ok(&branch[1]);
            }
        }
        Ok(&operands[operands.len() - 1])
    }

    #[inline(never)]
    fn call(
        &mut self,
        call: &Call,
        operands: &[Expr],
        room: LengthLimit,
        context: &mut Context<'_>,
    ) -> Result<Value> {
        let limit = room.min(context.allowance.length_limit());
        if let Scalar::Json(function) = call.function {
            return self.call_json(function, operands, limit, context).map(|(value, _)| value);
        }
        let mut result = self.with_values(operands, context, |arguments, context| {
            call.function.call(&context.for_call(call.collation, call.pure_place, limit), arguments)
        });
        result.iter_mut().for_each(|value| context.schema.encoding().take_result(value));
        result
    }

    #[inline(never)]
    fn raise(
        &mut self,
        kind: RaiseKind,
        operands: &[Expr],
        context: &mut Context<'_>,
    ) -> Result<Value> {
        let message = self.coalesce(operands, context)?;
        context.raised = Some(kind);
        Err(Error::new(
            ErrorCode::Constraint,
            String::from_utf8_lossy(&text_before_nul(message.as_ref())),
        ))
    }
}
