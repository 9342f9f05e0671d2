//! The JSON subtype: where it comes from, and where it is lost.
//!
//! The evaluator finds it by itself in a call of a JSON function, and through CASE, `coalesce` and
//! the like. But a register holds only a value. So where a function asks for the subtype of
//! `json_each`'s `value` or of an aggregate, the register is paired with an expression that tells it.
//! Queries that never ask pay nothing.

use std::sync::Arc;

use super::scope::{Reference, Scope};
use super::{Binder, Typed};
use crate::function::{Aggregate, Body, Function, ResultSubtype, Scalar};
use crate::plan::expression::{Call, Operator};
use crate::plan::node::AggregateCall;
use crate::plan::optimize::Query;
use crate::plan::window::WindowFunction;
use crate::plan::{Expr, Register};
use crate::value::Affinity;

#[derive(Default)]
pub(super) struct Subtypes {
    /// The registers whose values may have the subtype, each with what tells whether they do.
    pub flags: Vec<(Register, Expr)>,
    /// Where the subquery that has just been bound leaves the subtype of its value.
    pub of_subquery: Option<Register>,
}

fn with_subtype(value: Expr, flag: Expr) -> Expr {
    Operator::WithSubtype.of([value, flag])
}

fn result_subtype(call: &Call) -> ResultSubtype {
    if let Scalar::Json(function) = call.function { function.result } else { ResultSubtype::Never }
}

/// The positions of the operands that an operator may return unchanged.
fn returned_operands(operator: &Operator, count: usize) -> impl Iterator<Item = usize> + use<> {
    let (first, step, last) = match operator {
        Operator::Plus(_) | Operator::Cast(Affinity::Text) | Operator::DecodeBlob => (0, 1, None),
        Operator::Coalesce => (0, 1, None),
        Operator::Call(call) if call.returns_an_argument() => (0, 1, None),
        Operator::Case => (1, 2, Some(count - 1)),
        Operator::Switch(_) => (2, 2, Some(count - 1)),
        _ => (count, 1, None),
    };
    (first..count).step_by(step).chain(last)
}

impl Binder<'_> {
    /// Lets a function that asks for subtypes see those of its arguments.
    pub(super) fn pass_subtypes(&mut self, function: &Function, arguments: &mut Vec<Typed>) {
        match (&function.body, &mut arguments[..]) {
            (Body::Scalar(Scalar::Json(json)), all) if json.reads_subtypes => {
                all.iter_mut().for_each(|argument| _ = self.expose(&mut argument.expr, true));
            }
            (Body::Aggregate(Aggregate::Json(..)), [labels @ .., value]) => {
                labels.iter_mut().for_each(|label| self.read_as_text(label));
                let flag = self.separate_flag(&mut value.expr);
                arguments.push(flag.into());
            }
            _ => {}
        }
    }

    /// A subquery's value keeps the subtype of a column, though not one that a function gives it.
    pub(super) fn keep_subtype_of_value(&mut self, query: &mut Query) {
        if let ([value], [], false) =
            (&mut query.columns[..], &query.order[..], self.subtypes.flags.is_empty())
        {
            let mut exposed = value.clone();
            if self.expose(&mut exposed, false) {
                let flag = self.allocate(1).get(0);
                *value = Operator::NoteSubtype(flag).of([exposed]);
                self.subtypes.of_subquery = Some(flag);
            }
        }
    }

    /// What a subquery in FROM computes has no subtype, even if the subquery is merged away.
    pub(super) fn drop_subtype(&mut self, column: &mut Expr) {
        match column {
            // The call must stay equal to that in an index on it.
            Expr::Apply(Operator::Call(call), _)
                if result_subtype(call) != ResultSubtype::Never =>
            {
                *call = Arc::new(Call { loses_subtype: true, ..Call::clone(call) });
            }
            Expr::Apply(..) if self.expose(&mut column.clone(), true) => {
                *column = with_subtype(std::mem::replace(column, Expr::NULL), Expr::integer(0));
            }
            _ => {}
        }
    }

    /// What tells the subtype of `value`, once that has been evaluated.
    fn separate_flag(&mut self, value: &mut Expr) -> Expr {
        if !self.expose(value, true) {
            return Expr::integer(0);
        }
        match std::mem::replace(value, Expr::NULL) {
            Expr::Apply(Operator::WithSubtype, pair) => {
                *value = pair[0].clone();
                pair[1].clone()
            }
            Expr::Apply(Operator::Call(call), operands)
                if result_subtype(&call) == ResultSubtype::Always =>
            {
                *value = Expr::Apply(Operator::Call(call), operands);
                Expr::integer(1)
            }
            other => {
                let flag = self.allocate(1).get(0);
                *value = Operator::NoteSubtype(flag).of([other]);
                Expr::Register(flag)
            }
        }
    }

    /// Spells out what the evaluator can't see. Returns whether the value may have the subtype.
    fn expose(&mut self, expr: &mut Expr, calls_count: bool) -> bool {
        let flag = match expr {
            Expr::Constant(_) | Expr::Parameter(_) => None,
            Expr::Register(register) => self.flag_of(*register, calls_count),
            Expr::Apply(Operator::WithSubtype, pair) => return pair[1] != Expr::integer(0),
            Expr::Apply(Operator::Scalar(subquery, _), _) => subquery.subtype.map(Expr::Register),
            Expr::Apply(Operator::Call(call), _)
                if result_subtype(call) != ResultSubtype::Never =>
            {
                if calls_count && !call.loses_subtype {
                    return true;
                }
                Some(Expr::integer(0))
            }
            Expr::Apply(operator, operands) => {
                let mut may_have_it = false;
                for position in returned_operands(operator, operands.len()) {
                    may_have_it |= self.expose(&mut operands[position], calls_count);
                }
                return may_have_it;
            }
        };
        let Some(flag) = flag else { return false };
        let may_have_it = flag != Expr::integer(0);
        *expr = with_subtype(std::mem::replace(expr, Expr::NULL), flag);
        may_have_it
    }

    fn flag_of(&mut self, register: Register, calls_count: bool) -> Option<Expr> {
        let known = self.subtypes.flags.iter().find(|(value, _)| *value == register);
        let reference = self.references.iter().rfind(|it| it.register == Some(register));
        let scope = reference.map(|reference| reference.scope);
        let is_kept_by_window = |scope: &Scope| scope.is_above_window && !scope.is_in_aggregate;
        let flag = match known {
            Some(_)
                if scope
                    .map_or(self.scopes.last(), |it| self.scopes.get(it))
                    .is_some_and(is_kept_by_window) =>
            {
                return None;
            }
            Some((_, flag)) => flag.clone(),
            None if calls_count => self.flag_of_aggregate(register)?,
            None => return None,
        };
        // A subquery that reads the value from outside reads the flag too.
        if let (Some(scope), &Expr::Register(flag)) = (scope, &flag) {
            self.references.push(Reference { scope, register: Some(flag) });
        }
        Some(flag)
    }

    /// That of `min` or `max` is found by a second aggregate over the same values.
    fn flag_of_aggregate(&mut self, result: Register) -> Option<Expr> {
        // SQLite works out the first call's window last. Whatever passes through a window is plain.
        for windows in self.scopes.iter().map(|scope| &scope.windows) {
            let calls = windows.first().map_or(&[][..], |window| &window.calls);
            if let Some(call) = calls.iter().find(|call| call.result == result) {
                let WindowFunction::Aggregate(aggregate) = &call.function else { return None };
                let is_json = matches!(aggregate.function, Aggregate::Json(_, true));
                return (is_json && call.frame == calls[0].frame).then(|| Expr::integer(1));
            }
        }
        let (scope, call) = self.scopes.iter().enumerate().find_map(|(depth, scope)| {
            Some((depth, scope.aggregates.iter().find(|call| call.result == result)?))
        })?;
        let function = match call.function {
            _ if self.scopes[scope].is_above_window => return None,
            Aggregate::Json(_, has_subtype) => return has_subtype.then(|| Expr::integer(1)),
            Aggregate::Min => Aggregate::SubtypeOfExtreme(std::cmp::Ordering::Less),
            Aggregate::Max => Aggregate::SubtypeOfExtreme(std::cmp::Ordering::Greater),
            _ => return None,
        };
        let mut second = AggregateCall { function, name: "subtype".into(), ..call.clone() };
        let flag = self.separate_flag(&mut second.arguments[0]);
        if let Expr::Constant(_) = flag {
            return Some(flag).filter(|flag| *flag != Expr::integer(0));
        }
        second.arguments.push(flag);
        second.result = self.allocate(1).get(0);
        let flag = Expr::Register(second.result);
        self.scopes[scope].aggregates.push(second);
        Some(flag)
    }
}
