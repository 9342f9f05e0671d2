//! Evaluating an expression together with its JSON subtype.
//!
//! A JSON function gives it, and it survives the operators that return one of their operands
//! unchanged. The binder has wrapped whatever else has one in [`Operator::WithSubtype`].

use smallvec::SmallVec;

use super::expression::Operand;
use super::frame::with_slice;
use super::{Context, Frame};
use crate::function::{JsonCall, JsonFunction, Scalar};
use crate::limits::LengthLimit;
use crate::plan::expression::{Call, Operator};
use crate::plan::{Expr, Register};
use crate::value::{Affinity, compare};
use crate::{Result, Value, ValueRef};

/// A value, and whether it has the subtype.
type Subtyped<'e> = (Operand<'e>, bool);

impl Frame {
    #[inline(never)]
    pub(super) fn call_json(
        &mut self,
        function: JsonFunction,
        operands: &[Expr],
        limit: LengthLimit,
        context: &mut Context<'_>,
    ) -> Result<(Value, bool)> {
        let (mut values, mut subtypes) = (Vec::new(), SmallVec::<[bool; 16]>::new());
        let mut few = [Operand::NULL; 2];
        let values = few.get_mut(..operands.len()).unwrap_or_else(|| {
            values.resize_with(operands.len(), || Operand::NULL);
            &mut values
        });
        for (value, operand) in values.iter_mut().zip(operands) {
            let is_json;
            (*value, is_json) = match function.reads_subtypes {
                true => self.subtyped(operand, context)?,
                false => (self.operand(operand, context)?, false),
            };
            subtypes.push(is_json);
        }
        let mut cache = self.parse_cache.take().unwrap_or_default();
        let mut result = with_slice(values.iter().map(|value| value.get(self)), |arguments| {
            let encoding = context.schema.encoding();
            function.call(JsonCall::new((arguments, &subtypes), limit, encoding, &mut cache))
        });
        self.parse_cache = Some(cache);
        result.iter_mut().for_each(|(value, _)| context.schema.encoding().take_result(value));
        result
    }

    #[inline(never)]
    pub(super) fn note_subtype(
        &mut self,
        operand: &Expr,
        flag: Register,
        context: &mut Context<'_>,
    ) -> Result<Value> {
        let (value, is_json) = self.subtyped(operand, context)?;
        self[flag] = is_json.into();
        Ok(value.into_value(self))
    }

    fn subtyped<'e, 'c: 'e>(
        &mut self,
        expr: &'e Expr,
        context: &mut Context<'c>,
    ) -> Result<Subtyped<'e>> {
        let Expr::Apply(operator, operands) = expr else {
            return Ok((self.operand(expr, context)?, false));
        };
        let chosen = match operator {
            Operator::Plus(_) => &operands[0],
            Operator::Case => self.case_branch(operands, context)?,
            Operator::Switch(rules) => self.switch_branch(rules, operands, context)?,
            Operator::Coalesce => return self.first_not_null(operands, context),
            Operator::Cast(Affinity::Text) | Operator::DecodeBlob => {
                let (value, is_json) = self.subtyped(&operands[0], context)?;
                return Ok((Operand::Owned(self.convert(operator, value, context)?), is_json));
            }
            Operator::Call(call) => return self.subtyped_call(expr, call, operands, context),
            _ => return self.with_flag(expr, context),
        };
        self.subtyped(chosen, context)
    }

    /// An expression whose subtype, if it has one, is kept apart from its value.
    #[inline(never)]
    fn with_flag<'e, 'c: 'e>(
        &mut self,
        expr: &'e Expr,
        context: &mut Context<'c>,
    ) -> Result<Subtyped<'e>> {
        let Expr::Apply(Operator::WithSubtype, operands) = expr else {
            return Ok((self.operand(expr, context)?, false));
        };
        let value = self.operand(&operands[0], context)?;
        let is_json = !value.get(self).is_null() && self.is_true(&operands[1], context)?;
        Ok((value, is_json))
    }

    #[inline(never)]
    fn first_not_null<'e, 'c: 'e>(
        &mut self,
        operands: &'e [Expr],
        context: &mut Context<'c>,
    ) -> Result<Subtyped<'e>> {
        for operand in operands {
            let found = self.subtyped(operand, context)?;
            if !found.0.get(self).is_null() {
                return Ok(found);
            }
        }
        Ok((Operand::NULL, false))
    }

    #[inline(never)]
    fn subtyped_call<'e, 'c: 'e>(
        &mut self,
        expr: &'e Expr,
        call: &Call,
        operands: &'e [Expr],
        context: &mut Context<'c>,
    ) -> Result<Subtyped<'e>> {
        if let Scalar::Json(function) = call.function {
            let limit = context.allowance.length_limit();
            let (value, is_json) = self.call_json(function, operands, limit, context)?;
            return Ok((Operand::Owned(value), is_json));
        } else if !call.returns_an_argument() {
            return Ok((self.operand(expr, context)?, false));
        }
        let mut values = Vec::new();
        for operand in operands {
            values.push(self.subtyped(operand, context)?);
        }
        let arguments: Vec<_> = values.iter().map(|value| value.0.get(self)).collect();
        let limit = context.allowance.length_limit();
        let result =
            call.function.call(&context.for_call(call.collation, None, limit), &arguments)?;
        // Of equal arguments, `min` returns the last, and the others the first.
        let is_result = |it: &ValueRef<'_>| compare(*it, result.as_ref(), call.collation).is_eq();
        let position = match call.name.as_str() {
            "min" => arguments.iter().rposition(is_result),
            _ => arguments.iter().position(is_result),
        };
        Ok((Operand::Owned(result), position.is_some_and(|position| values[position].1)))
    }
}
